"""Prints docs/variables.md. `make docs` writes it."""

import ast
import inspect
import itertools
from typing import Any

from plugins.plugin_utils.model.settings import VARIABLES, Settings
from plugins.plugin_utils.roll import variables

_INTRODUCTION = """# Variables

<!-- `make docs` writes this page from plugins/plugin_utils/model/settings.py. -->

Each also takes a string, as an AWX survey sends it, and an empty one counts as no answer.
Words may have any letter case, and a hyphen for an underscore. A time is a number of seconds, or has units as in `15m`, `1h30m` or `2d`.
An unknown `refit_` variable is an error. Only [some](running.md#settings-by-group-or-host) may differ between hosts.

| Variable | Default | Meaning |
|---|---|---|
"""


def meanings() -> dict[str, str]:
    """Returns the docstring below each variable's declaration."""
    (settings,) = ast.parse(inspect.getsource(Settings)).body
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
        for field, below in itertools.pairwise(ast.iter_child_nodes(settings))
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def default_of(name: str) -> Any:
    """Returns it as a user would write it, or None where there is none."""
    # Writing its 60 seconds is not the same as leaving it out.
    if name == "soak_time":
        return None
    value = getattr(variables.DEFAULTS, name)
    if VARIABLES[name].conversion == "seconds" and value % 3600 == 0:
        return f"{value // 3600}h"
    return None if value in ({}, []) else value


def render() -> str:
    return _INTRODUCTION + "".join(f"| `refit_{name}` | {_shown(default_of(name))} | {text} |\n" for name, text in meanings().items())


def _shown(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return f"`{','.join(value) if isinstance(value, list) else value}`"


if __name__ == "__main__":
    print(render(), end="")
