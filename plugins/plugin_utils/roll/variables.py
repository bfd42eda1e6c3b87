"""The refit_* variables, validated and converted once. Each also takes the string that an AWX survey sends."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any

import yaml

from ...module_utils import versions
from ...module_utils.errors import RefitError, Refusal
from ..api import probe
from ..formats import yaml_reader
from ..migrations.registry import MIGRATIONS
from ..model import per_host
from ..model.findings import CATALOGUE
from ..model.nested import Json
from ..model.releases import CONTAINERD, containerd_as_approved
from ..model.settings import Settings
from ..upgrade import upstream
from . import hooks
from .drain import JOBS

PREFIX = "refit_"
# As Ansible reads them.
_TRUE = ("y", "yes", "on", "1", "1.0", "true", "t")
_FALSE = ("n", "no", "off", "0", "0.0", "false", "f")
_UNITS = {"d|days?": 86400, "h|hrs?|hours?": 3600, "m|mins?|minutes?": 60, "s|secs?|seconds?": 1}
_DURATION = re.compile("".join(rf"(?:([0-9]{{1,9}}(?:\.[0-9]+)?) ?(?:{unit}) ?)?" for unit in _UNITS))
_LONGEST = 3650 * 86400


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text")
    return value.strip()


def _word(value: Any) -> str:
    return str(value).strip().lower()


def _name(value: Any) -> str:
    """Returns the name of a migration or a finding as refit spells it."""
    return _word(value).replace("-", "_")


def _path(value: Any) -> str:
    """Ansible would resolve a relative path inside the installed collection."""
    return os.path.abspath(os.path.expanduser(_text(value)))


def _folder(value: Any) -> str:
    if not os.path.isdir(_path(value)):
        raise ValueError("must be a folder on the controller")
    return _path(value)


def _file(value: Any) -> str:
    if not os.path.isfile(_path(value)):
        raise ValueError("must be a file on the controller")
    return _path(value)


def _scan_paths(value: Any) -> list[str]:
    """A string is one path if there is such a path, and else several, in JSON or separated by commas or lines."""
    if isinstance(value, str):
        value = [value] if os.path.exists(_path(value)) else [part.strip(" \t\r[]\"'") for part in re.split(r"[,\n]", value)]
    if not isinstance(value, list) or not all(isinstance(path, str) for path in value):
        raise ValueError("must list folders or files on the controller")
    paths = [_path(path) for path in value if path.strip()]
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise ValueError(f"names {', '.join(missing)}, which the controller does not have")
    return paths


def _hooks_folder(value: Any) -> str:
    for name in sorted(os.listdir(_folder(value))):
        stem, extension = os.path.splitext(name)
        near = difflib.get_close_matches(stem, hooks.NAMES, n=1, cutoff=0.8)
        if near and extension in (".yml", ".yaml") and name != f"{near[0]}.yml":
            raise ValueError(f"holds {name}, which would never run; name it {near[0]}.yml")
    return _path(value)


def _number(minimum: int) -> Callable[[Any], int]:
    def convert(value: Any) -> int:
        if not re.fullmatch(r"[0-9]+", str(value).strip()) or int(value) < minimum:
            raise ValueError(f"must be a whole number of {minimum} or more")
        return int(value)

    return convert


def _duration(value: Any) -> int | None:
    """Returns the seconds of a time with units, or None for anything else."""
    match = _DURATION.fullmatch(_word(value))
    if not match or not any(match.groups()):
        return None
    seconds = round(sum(float(count or 0) * unit for count, unit in zip(match.groups(), _UNITS.values(), strict=True)))
    return seconds if seconds <= _LONGEST else None


def _seconds(minimum: int) -> Callable[[Any], int]:
    def convert(value: Any) -> int:
        seconds = _duration(f"{_word(value)}s" if _word(value).isdigit() else value)
        if seconds is None or seconds < minimum:
            raise ValueError(f"must be a whole number of {minimum} or more seconds, or a time such as 15m, 1h30m or 2d")
        return seconds

    return convert


def _size(value: Any) -> str:
    match = re.fullmatch(r"([0-9]+) ?(%?)", str(value).strip())
    if not match or int(match.group(1)) < 1 or (match.group(2) and int(match.group(1)) > 100):
        raise ValueError("must be a whole number of 1 or more, or a percentage from 1% to 100%")
    return f"{int(match.group(1))}{match.group(2)}"


def _boolean(value: Any) -> bool:
    if _word(value) not in _TRUE + _FALSE:
        raise ValueError("must be true or false")
    return _word(value) in _TRUE


def _one_of(*choices: str) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        if _word(value) not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return _word(value)

    return convert


def _migrations(value: Any) -> list[str]:
    names = re.findall(r"[^\s,\[\]\"']+", value) if isinstance(value, str) else value
    if not isinstance(names, list) or not names:
        raise ValueError(f"must list one or more of {', '.join(MIGRATIONS)}")
    for name in names:
        if _name(name) not in MIGRATIONS:
            raise ValueError(f"has the unknown migration {name}{nearest(_name(name), MIGRATIONS)}")
    return [name for name in MIGRATIONS if name in map(_name, names)]


def _mapping(value: Any, shape: str) -> Json:
    try:
        parsed = yaml_reader.load("it", value) if isinstance(value, str) else value
    except Refusal as refusal:
        raise ValueError(f"cannot be read: {refusal.evidence}") from None
    except yaml.YAMLError:
        parsed = None
    if not isinstance(parsed, dict):
        raise ValueError(f"must be a mapping of {shape}")
    return {str(key): item for key, item in parsed.items()}


def _waivers(value: Any) -> dict[str, str]:
    waivers = {}
    for key, reason in _mapping(value, "finding ID to reason").items():
        written, colon, subject = key.partition(":")
        finding = _name(written)
        if finding not in CATALOGUE:
            raise ValueError(f"names the unknown finding {finding}{nearest(finding, CATALOGUE)}")
        if CATALOGUE[finding]["severity"] == "blocker" and not CATALOGUE[finding].get("waivable"):
            raise ValueError(f"names {finding}, which cannot be waived")
        if not isinstance(reason, str) or not reason.strip():
            raise ValueError(f"needs a reason for {key}")
        waivers[finding + colon + subject] = reason
    return waivers


def _batch_limits(value: Any) -> dict[str, int]:
    return {label: _number(1)(limit) for label, limit in _mapping(value, "node label to number").items()}


def _drain_wait(value: Any) -> dict[str, int]:
    parsed = _mapping(value, "`jobs` or a label selector to seconds")
    if not all(selector.strip() for selector in parsed):
        raise ValueError("has an empty selector")
    return {JOBS if _word(selector) == JOBS else selector.strip(): _seconds(0)(seconds) for selector, seconds in parsed.items()}


def _namespace(value: Any) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", _text(value).lower()):
        raise ValueError("must be the name of a namespace")
    return _text(value).lower()


def _probe_patch(value: Any) -> Json:
    return probe.checked_patch(_mapping(value, "a Pod's `metadata` and `spec`"))


def _containerd_version(value: Any) -> str:
    if not re.fullmatch(r"v?2\.\d+\.\d+", _word(value)):
        raise ValueError(f"must be a full 2.x version, such as {CONTAINERD['default_version']}")
    return _word(value).removeprefix("v")


def _kubernetes_version(value: Any) -> str:
    match = re.fullmatch(r"v?(1\.\d+)(\.\d+)?", _word(value))
    if not match or match.group(1) not in upstream.TARGETS:
        raise ValueError(f"must be a version from {upstream.TARGETS[0]} to {upstream.TARGETS[-1]}, which this release has the facts for")
    return match.group(1)


def _url(value: Any) -> str:
    if not re.fullmatch(r"https?://[^@/]+(/.*)?", _text(value), re.IGNORECASE):
        raise ValueError("must start with https:// or http://, and hold no password; ~/.netrc can")
    return _text(value)


def _deadline(value: Any) -> str:
    if (seconds := _duration(value)) is not None:
        return (datetime.now(timezone.utc) + timedelta(seconds=seconds)).isoformat(timespec="seconds")
    try:
        moment = datetime.fromisoformat(_word(value).upper().replace("Z", "+00:00"))
    except ValueError:
        moment = None
    if not moment or not moment.tzinfo:
        raise ValueError("must be a duration such as 3h30m, or a time with its zone such as 2027-01-09T05:00+01:00")
    return moment.isoformat(timespec="seconds")


# The conversion of each, by its name without the prefix.
VARIABLES: dict[str, Callable[[Any], Any]] = {
    "kubeconfig": _path,
    "context": _text,
    "migrations": _migrations,
    "target_kubernetes": _kubernetes_version,
    "containerd_version": _containerd_version,
    "artifact_dir": _folder,
    "containerd_url": _url,
    "containerd_source": _one_of("tarball", "package"),
    "containerd_config_version": lambda value: int(_one_of("2", "3", "4")(value)),
    "runc_url": _url,
    "single_process_oom_kill": _boolean,
    "trial_boot": _boolean,
    "static_pod_copy_image": _text,
    "kube_proxy_mode": _one_of("auto", "nftables", "iptables", "ipvs"),
    "batch_size": _size,
    "batch_limits": _batch_limits,
    "pacing": _one_of("batches", "window"),
    "steer_pods": _boolean,
    "change_window": _seconds(1),
    "waivers": _waivers,
    "approved_plan": lambda value: _text(value).lower(),
    "max_batches": _number(1),
    "stop_after_canaries": _boolean,
    "deadline": _deadline,
    "finish_by_deadline": _boolean,
    "leave_out": _boolean,
    "max_restored": _number(0),
    "on_failure": _one_of("restore", "keep"),
    "take_over": _text,
    "hooks_dir": _hooks_folder,
    "report_dir": _path,
    "scan_paths": _scan_paths,
    "snapshot": _file,
    "fail_on_blockers": _boolean,
    "drain_timeout": _seconds(1),
    "drain_wait": _drain_wait,
    "reboot_timeout": _seconds(1),
    "verify_timeout": _seconds(1),
    "soak_time": _seconds(0),
    "probe_namespace": _namespace,
    "probe_patch": _probe_patch,
    "prune_backups": _boolean,
}


def answered(variables: Mapping[str, Any]) -> Json:
    """An empty answer counts as no answer."""
    return {name: value for name, value in variables.items() if value is not None and not (isinstance(value, str) and not value.strip())}


def parse(variables: Mapping[str, Any]) -> Settings:
    """Converts every variable whose name has the prefix, and names all that is wrong with them at once."""
    values = _converted(variables, VARIABLES, _unknown(variables))
    artifacts = sorted(os.listdir(values["artifact_dir"])) if values["artifact_dir"] else None
    _choose_containerd(values, variables, artifacts, values["approved_plan"])
    return Settings(**values, **hooks.in_folder(values["hooks_dir"], values["pacing"]), artifacts=artifacts)


def of_host(shared: Settings, variables: Mapping[str, Any]) -> Settings:
    """Returns the settings with one host's values of those that may differ."""
    values = _converted(variables, per_host.VARIABLES, [])
    _choose_containerd(values, variables, shared.artifacts, shared.approved_plan)
    return replace(shared, **values, **hooks.in_folder(values["hooks_dir"], shared.pacing))


def for_status(variables: Mapping[str, Any]) -> Settings:
    """Converts only what `status` uses, so that a settings file works on a controller that lacks the roll's folders."""
    return Settings(**_converted(variables, ("kubeconfig", "context", "report_dir"), _unknown(variables)))


def _choose_containerd(values: Json, variables: Mapping[str, Any], artifacts: list[str] | None, approved_plan: str | None) -> None:
    """Sets the default version, so that an approval or a folder that was made for an earlier default keeps working."""
    if PREFIX + "containerd_version" in answered(variables):
        return
    line = re.escape(versions.line(CONTAINERD["default_version"]))
    held = [
        match[1] for name in artifacts or [] if (match := re.fullmatch(rf"containerd(?:-static)?-({line}\.\d+)-linux-\w+\.tar\.gz", name))
    ]
    if approved := containerd_as_approved(approved_plan):
        values["containerd_version"] = approved["default_version"]
    elif held:
        values["containerd_version"] = max(held, key=versions.parse)


def _unknown(variables: Mapping[str, Any]) -> list[str]:
    known = [PREFIX + name for name in VARIABLES]
    return [f"{name} is no variable of refit{nearest(name, known)}" for name in variables if name not in known]


def _converted(variables: Mapping[str, Any], names: Iterable[str], problems: list[str]) -> Json:
    given = answered(variables)
    defaults = Settings(migrations=list(MIGRATIONS), target_kubernetes=upstream.RELEASES["newest"])
    values: Json = {}
    for name in names:
        value = given.get(PREFIX + name, getattr(defaults, name))
        try:
            values[name] = None if value is None else VARIABLES[name](value)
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
        return VARIABLES[name](value)
    except ValueError as error:
        raise RefitError(f"{name} {error}") from None


def nearest(name: str, choices: Iterable[str]) -> str:
    return "".join(f" (did you mean {match}?)" for match in difflib.get_close_matches(name, list(choices), n=1, cutoff=0.5))
