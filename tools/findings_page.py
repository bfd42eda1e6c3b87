"""Prints docs/findings.md. `make docs` writes it."""

from plugins.plugin_utils.model.findings import CATALOGUE
from plugins.plugin_utils.model.nested import Json

_INTRODUCTION = """# Findings

<!-- `make docs` writes this page from data/findings and each migration's findings.yml. -->

An ID never changes its meaning. [Assessing](assess.md#waivers) says how to waive one."""
_SCOPES = {
    "upgrade": (
        "Upgrade",
        "These never stop a migration. The severity is the one for a target at or past the finding's release; before it, it is one lower.",
    ),
    "migration": ("Migration", "A blocker stops the run before any drain."),
}


def render() -> str:
    parts = [_INTRODUCTION]
    for scope, (heading, meaning) in _SCOPES.items():
        rows = [_row(name, entry) for name, entry in sorted(CATALOGUE.items()) if entry["scope"] == scope]
        parts += [f"## {heading}", meaning, "\n".join(["| ID and upstream page | Severity | Fix |", "|---|---|---|", *rows])]
    return "\n\n".join(parts) + "\n"


def _row(name: str, entry: Json) -> str:
    severity = entry["severity"] + ", waivable" * bool(entry.get("waivable"))
    if entry.get("is_drift"):
        severity += ", [drift](assess.md#drift)"
    text = (f"**{entry['title']}.** " if "title" in entry else "") + entry["fix"].replace("|", "\\|")
    shown = f"[`{name}`]({entry['link']})" if entry["link"] else f"`{name}`"
    return f"| {shown} | {severity} | {text} |"


if __name__ == "__main__":
    print(render(), end="")
