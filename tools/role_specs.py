"""Writes each role's argument spec from the declarations of the variables. `make docs` runs it."""

import re
from pathlib import Path
from typing import Any

import yaml

from plugins.plugin_utils.model.settings import VARIABLES

from .variables_page import default_of, meanings

_ROLES = Path(__file__).parents[1] / "roles"
_HEADER = "---\n# `make docs` writes this file from plugins/plugin_utils/model/settings.py.\n"
_TYPES = {**dict.fromkeys(("path", "existing", "hooks_folder"), "path"), **dict.fromkeys(("text", "lower_case", "url"), "str")}
_ROLLOUT = {
    "short_description": "Migrate the play's current batch of nodes",
    "description": [
        "Assesses the batch, takes the lock, drains, changes, verifies and uncordons its nodes, and writes the reports.",
        "The play needs C(become), and a C(serial) that the planner would allow. The playbook C(refit.k8s.migrate) plans the batches itself.",
    ],
}


class _Indenting(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def render(role: str) -> str:
    summary = yaml.safe_load((_ROLES / role / "meta/main.yml").read_text())["galaxy_info"]["description"]
    about = _ROLLOUT if role == "rollout" else {"short_description": summary, "description": "The role's README has an example."}
    own = {name: text for name, text in meanings().items() if role in ("rollout", *VARIABLES[name].roles.split())}
    main = {**about, "options": {f"refit_{name}": _option(name, text) for name, text in own.items()}}
    return _HEADER + yaml.dump({"argument_specs": {"main": main}}, Dumper=_Indenting, sort_keys=False, width=130)


def _option(name: str, meaning: str) -> dict[str, Any]:
    """Most are `raw`, and the role's first task checks them.

    A survey sends strings, also empty ones and in any letter case, which `bool` and `choices` would refuse.
    Beside a default, `str` would refuse a null.
    """
    description = re.sub(r"`([^`]*)`", r"C(\1)", meaning)
    if (default := default_of(name)) is None:
        return {"type": _TYPES.get(VARIABLES[name].conversion, "raw"), "description": description}
    return {"type": "raw", "default": default, "description": description}


def files() -> dict[Path, str]:
    return {role / "meta/argument_specs.yml": render(role.name) for role in sorted(_ROLES.iterdir())}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
