"""Checks and converts the value of each kind of variable. Each also takes the string that an AWX survey sends."""

import difflib
import os
import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any

import yaml

from ...module_utils.errors import Refusal
from ..api import probe
from ..formats import yaml_reader
from ..migrations.registry import MIGRATIONS
from ..model import storage
from ..model.findings import CATALOGUE, can_be_waived
from ..model.nested import Json
from ..model.releases import CONTAINERD
from ..upgrade import upstream
from . import hooks
from .drain import JOBS

# As Ansible reads them.
_TRUE = ("y", "yes", "on", "1", "1.0", "true", "t")
_FALSE = ("n", "no", "off", "0", "0.0", "false", "f")
_UNITS = {"d|days?": 86400, "h|hrs?|hours?": 3600, "m|mins?|minutes?": 60, "s|secs?|seconds?": 1}
_DURATION = re.compile("".join(rf"(?:([0-9]{{1,9}}(?:\.[0-9]+)?) ?(?:{unit}) ?)?" for unit in _UNITS))
_LONGEST = 3650 * 86400
_STORAGE_KEYS = ("resource", "selector", "condition", "field", "value")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text")
    return value.strip()


def _word(value: Any) -> str:
    return str(value).strip().lower()


def _name(value: Any) -> str:
    """Returns the name of a migration or a finding as refit spells it."""
    return _word(value).replace("-", "_")


def path(value: Any) -> str:
    """Ansible would resolve a relative path inside the installed collection."""
    return os.path.abspath(os.path.expanduser(text(value)))


def existing(value: Any, kind: str) -> str:
    if not {"file": os.path.isfile, "folder": os.path.isdir}[kind](path(value)):
        raise ValueError(f"must be a {kind} on the controller")
    return path(value)


def scan_paths(value: Any) -> list[str]:
    """A string is one path if there is such a path, and else several, in JSON or separated by commas or lines."""
    if isinstance(value, str):
        value = [value] if os.path.exists(path(value)) else [part.strip(" \t\r[]\"'") for part in re.split(r"[,\n]", value)]
    if not isinstance(value, list) or not all(isinstance(part, str) for part in value):
        raise ValueError("must list folders or files on the controller")
    paths = [path(part) for part in value if part.strip()]
    if missing := [part for part in paths if not os.path.exists(part)]:
        raise ValueError(f"names {', '.join(missing)}, which the controller does not have")
    return paths


def hooks_folder(value: Any) -> str:
    folder = existing(value, "folder")
    for name, hook in hooks.misnamed(folder):
        raise ValueError(f"holds {name}, which would never run; name it {hook}.yml")
    return folder


def number(value: Any, minimum: int) -> int:
    if not re.fullmatch(r"[0-9]+", str(value).strip()) or int(value) < minimum:
        raise ValueError(f"must be a whole number of {minimum} or more")
    return int(value)


def _duration(value: Any) -> int | None:
    """Returns the seconds of a time with units, or None for anything else."""
    match = _DURATION.fullmatch(_word(value))
    if not match or not any(match.groups()):
        return None
    total = round(sum(float(count or 0) * unit for count, unit in zip(match.groups(), _UNITS.values(), strict=True)))
    return total if total <= _LONGEST else None


def seconds(value: Any, minimum: int) -> int:
    count = _duration(f"{_word(value)}s" if _word(value).isdigit() else value)
    if count is None or count < minimum:
        raise ValueError(f"must be a whole number of {minimum} or more seconds, or a time such as 15m, 1h30m or 2d")
    return count


def size(value: Any) -> str:
    match = re.fullmatch(r"([0-9]+) ?(%?)", str(value).strip())
    if not match or int(match.group(1)) < 1 or (match.group(2) and int(match.group(1)) > 100):
        raise ValueError("must be a whole number of 1 or more, or a percentage from 1% to 100%")
    return f"{int(match.group(1))}{match.group(2)}"


def boolean(value: Any) -> bool:
    if _word(value) not in _TRUE + _FALSE:
        raise ValueError("must be true or false")
    return _word(value) in _TRUE


def one_of(value: Any, choices: tuple[str | int, ...]) -> str | int:
    for choice in choices:
        if str(choice) == _word(value):
            return choice
    raise ValueError(f"must be one of {', '.join(map(str, choices))}")


def lower_case(value: Any) -> str:
    return text(value).lower()


def migrations(value: Any) -> list[str]:
    names = re.findall(r"[^\s,\[\]\"']+", value) if isinstance(value, str) else value
    if not isinstance(names, list) or not names:
        raise ValueError(f"must list one or more of {', '.join(MIGRATIONS)}")
    for name in names:
        if _name(name) not in MIGRATIONS:
            raise ValueError(f"has the unknown migration {name}{nearest(_name(name), MIGRATIONS)}")
    return [name for name in MIGRATIONS if name in map(_name, names)]


def _parsed(value: Any) -> Any:
    try:
        return yaml_reader.load("it", value) if isinstance(value, str) else value
    except Refusal as refusal:
        raise ValueError(f"cannot be read: {refusal.evidence}") from None
    except yaml.YAMLError:
        return None


def _mapping(value: Any, shape: str) -> Json:
    if not isinstance(parsed := _parsed(value), dict):
        raise ValueError(f"must be a mapping of {shape}")
    return {str(key): item for key, item in parsed.items()}


def waivers(value: Any) -> dict[str, str]:
    reasons = {}
    for key, reason in _mapping(value, "finding ID to reason").items():
        written, colon, subject = key.partition(":")
        finding = _name(written)
        if finding not in CATALOGUE:
            raise ValueError(f"names the unknown finding {finding}{nearest(finding, CATALOGUE)}")
        if not can_be_waived(finding):
            raise ValueError(f"names {finding}, which cannot be waived")
        if CATALOGUE[finding].get("needs_subject") and not subject:
            raise ValueError(f"names {finding}, which is waived only by name, as in {finding}:NAME")
        if not isinstance(reason, str) or not reason.strip():
            raise ValueError(f"needs a reason for {key}")
        reasons[finding + colon + subject] = reason
    return reasons


def batch_limits(value: Any) -> dict[str, int]:
    return {label: number(limit, 1) for label, limit in _mapping(value, "node label to number").items()}


def drain_wait(value: Any) -> dict[str, int]:
    parsed = _mapping(value, "`jobs` or a label selector to seconds")
    if not all(selector.strip() for selector in parsed):
        raise ValueError("has an empty selector")
    return {JOBS if _word(selector) == JOBS else selector.strip(): seconds(time, 0) for selector, time in parsed.items()}


def storage_checks(value: Any) -> list[storage.Check]:
    if not isinstance(rows := _parsed(value), list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError("must be a list of rows, each with a `resource` and a `condition` or a `field`")
    return list(map(_storage_check, rows))


def _storage_check(row: Json) -> storage.Check:
    for key in row:
        if key not in _STORAGE_KEYS:
            raise ValueError(f"has the unknown key {key}{nearest(str(key), _STORAGE_KEYS)}")
    resource = _word(row.get("resource", ""))
    if not re.fullmatch(r"[a-z0-9]+([-.][a-z0-9]+)*", resource):
        raise ValueError("needs a `resource` in each row, such as kafkas.kafka.strimzi.io")
    if resource == "secrets":
        raise ValueError("cannot name secrets, since refit shows the field's value")
    values = row.get("value") if isinstance(row.get("value"), list) else [row.get("value")]
    if row.get("condition") and "field" not in row and "value" not in row:
        healthy = {"status.conditions." + str(row["condition"]).strip().replace(".", "\\."): ["True"]}
    elif row.get("field") and "condition" not in row and values and all(isinstance(one, str | int) for one in values):
        healthy = {str(row["field"]).strip("{. }"): list(map(storage.as_text, values))}
    else:
        raise ValueError(f"needs for {resource} either a `condition`, or a `field` with its healthy `value` or a list of them")
    if not isinstance(selector := row.get("selector") or "", str):
        raise ValueError(f"needs for {resource} a `selector` that is text, such as app=db")
    return storage.Check(resource, healthy, selector.strip(), is_required=True)


def namespace(value: Any) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", lower_case(value)):
        raise ValueError("must be the name of a namespace")
    return lower_case(value)


def probe_patch(value: Any) -> Json:
    return probe.checked_patch(_mapping(value, "a Pod's `metadata` and `spec`"))


def containerd_version(value: Any) -> str:
    if not re.fullmatch(r"v?2\.\d+\.\d+", _word(value)):
        raise ValueError(f"must be a full 2.x version, such as {CONTAINERD['default_version']}")
    return _word(value).removeprefix("v")


def kubernetes_version(value: Any) -> str:
    match = re.fullmatch(r"v?(1\.\d+)(\.\d+)?", _word(value))
    if not match or match.group(1) not in upstream.TARGETS:
        raise ValueError(f"must be a version from {upstream.TARGETS[0]} to {upstream.TARGETS[-1]}, which this release has the facts for")
    return match.group(1)


def url(value: Any) -> str:
    if not re.fullmatch(r"https?://[^@/]+(/.*)?", text(value), re.IGNORECASE):
        raise ValueError("must start with https:// or http://, and hold no password; ~/.netrc can")
    return text(value)


def deadline(value: Any) -> str:
    if (length := _duration(value)) is not None:
        return (datetime.now(timezone.utc) + timedelta(seconds=length)).isoformat(timespec="seconds")
    try:
        moment = datetime.fromisoformat(_word(value).upper().replace("Z", "+00:00"))
    except ValueError:
        moment = None
    if not moment or not moment.tzinfo:
        raise ValueError("must be a duration such as 3h30m, or a time with its zone such as 2027-01-09T05:00+01:00")
    return moment.isoformat(timespec="seconds")


def nearest(name: str, choices: Iterable[str]) -> str:
    return "".join(f" (did you mean {match}?)" for match in difflib.get_close_matches(name, list(choices), n=1, cutoff=0.5))
