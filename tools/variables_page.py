"""Prints docs/variables.md. `make docs` writes it."""

import re
from pathlib import Path
from typing import Any

import yaml

_SPECS = Path(__file__).parents[1] / "roles/rollout/meta/argument_specs.yml"
_INTRODUCTION = """# Variables

<!-- `make docs` writes this page from roles/rollout/meta/argument_specs.yml. -->

Each also takes a string, as an AWX survey sends it, and an empty one counts as no answer.
Words may have any letter case, and a hyphen for an underscore. A time is a number of seconds, or has units as in `15m`, `1h30m` or `2d`.
An unknown `refit_` variable is an error. Only [some](running.md#settings-by-group-or-host) may differ between hosts.

| Variable | Default | Meaning |
|---|---|---|
"""


def options() -> Any:
    return yaml.safe_load(_SPECS.read_text())["argument_specs"]["main"]["options"]


def render() -> str:
    return _INTRODUCTION + "".join(f"| `{name}` | {_default(option)} | {_meaning(option)} |\n" for name, option in options().items())


def _default(option: dict[str, Any]) -> str:
    value = option.get("default")
    if value in (None, {}, []):
        return ""
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return f"`{','.join(value) if isinstance(value, list) else value}`"


def _meaning(option: dict[str, Any]) -> str:
    return re.sub(r"\b[CV]\(([^)]*)\)", r"`\1`", option["description"])


if __name__ == "__main__":
    print(render(), end="")
