"""From the refit_* variables to the settings of a run."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils import versions
from ...module_utils.errors import RefitError
from ..migrations.registry import MIGRATIONS
from ..model import per_host
from ..model.nested import Json
from ..model.releases import CONTAINERD
from ..model.settings import VARIABLES, Settings
from ..upgrade import upstream
from . import conversions, hooks

PREFIX = "refit_"
DEFAULTS = Settings(migrations=list(MIGRATIONS), target_kubernetes=upstream.RELEASES["newest"])


def answered(variables: Mapping[str, Any]) -> Json:
    """An empty answer counts as no answer."""
    return {name: value for name, value in variables.items() if value is not None and not (isinstance(value, str) and not value.strip())}


def parse(variables: Mapping[str, Any]) -> Settings:
    """Converts every variable whose name has the prefix, and names all that is wrong with them at once."""
    values = _converted(variables, VARIABLES, _unknown(variables))
    artifacts = sorted(os.listdir(values["artifact_dir"])) if values["artifact_dir"] else None
    _choose_containerd(values, variables, artifacts)
    return Settings(
        **values, **hooks.in_folder(values["hooks_dir"], values["pacing"]), artifacts=artifacts, is_soak_set=_is_soak_set(variables)
    )


def of_host(shared: Settings, variables: Mapping[str, Any]) -> Settings:
    """Returns the settings with one host's values of those that may differ."""
    values = _converted(variables, per_host.NAMES, [])
    _choose_containerd(values, variables, shared.artifacts)
    if values["hooks_dir"] != shared.hooks_dir:
        values.update(hooks.in_folder(values["hooks_dir"], shared.pacing))
    return replace(shared, **values, is_soak_set=_is_soak_set(variables))


def for_status(variables: Mapping[str, Any]) -> Settings:
    """Converts only what `status` uses, so that a settings file works on a controller that lacks the roll's folders."""
    return Settings(**_converted(variables, ("kubeconfig", "context", "report_dir"), _unknown(variables)))


def _is_soak_set(variables: Mapping[str, Any]) -> bool:
    return PREFIX + "soak_time" in answered(variables)


def _choose_containerd(values: Json, variables: Mapping[str, Any], artifacts: list[str] | None) -> None:
    """Sets the default version, so that a folder that was made for an earlier default keeps working."""
    if PREFIX + "containerd_version" in answered(variables):
        return
    line = re.escape(versions.line(CONTAINERD["default_version"]))
    held = [
        match[1] for name in artifacts or [] if (match := re.fullmatch(rf"containerd(?:-static)?-({line}\.\d+)-linux-\w+\.tar\.gz", name))
    ]
    if held:
        values["containerd_version"] = max(held, key=versions.parse)


def _unknown(variables: Mapping[str, Any]) -> list[str]:
    known = [PREFIX + name for name in VARIABLES]
    return [f"{name} is no variable of refit{conversions.nearest(name, known)}" for name in variables if name not in known]


def _converted(variables: Mapping[str, Any], names: Iterable[str], problems: list[str]) -> Json:
    given = answered(variables)
    values: Json = {}
    for name in names:
        value = given.get(PREFIX + name, getattr(DEFAULTS, name))
        try:
            values[name] = None if value is None else _convert(name, value)
        except ValueError as error:
            # A URL may hold a password, and a mapping is long.
            shown = f" (it is {value!r})" if not name.endswith("_url") and str(error).startswith("must") and len(str(value)) < 80 else ""
            problems.append(f"{PREFIX}{name} {error}{shown}")
    if problems:
        raise RefitError("; ".join(problems))
    return values


def option(name: str, value: Any) -> Any:
    """Converts a module's option in the way of the variable with that name."""
    try:
        return _convert(name, value)
    except ValueError as error:
        raise RefitError(f"{name} {error}") from None


def _convert(name: str, value: Any) -> Any:
    convert, argument = getattr(conversions, VARIABLES[name].conversion), VARIABLES[name].argument
    return convert(value) if argument is None else convert(value, argument)
