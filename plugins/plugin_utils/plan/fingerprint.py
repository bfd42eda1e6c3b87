"""A plan's fingerprint: three hashes, so that a mismatch can say what differs, and the batch size that it approves."""

import hashlib
import json
import re
from typing import Any

from ..model import per_host
from ..model.settings import Settings

# By Node, a digest for each migration. They are of the edits to come and of those that refit has made, so its progress is no difference.
Edits = dict[str, dict[str, str]]

_PARTS = ("nodes", "targets or waivers", "edits")
_FORM = re.compile(r"(?:[0-9a-f]{8}-){3}([1-9][0-9]{0,8})")


def of(edits: Edits, settings: Settings, size: int) -> str:
    targets = [settings.migrations, settings.containerd_version, settings.kube_proxy_mode, sorted(settings.waivers)]
    return "-".join([*map(_hash, (sorted(edits), targets, edits)), str(size)])


def of_own_settings(settings: Settings, host: str) -> dict[str, str]:
    """Returns what a node's digests gain where the hosts' settings differ. As for all waivers, the reasons are left out."""
    own = per_host.portable(settings, host)
    if "waivers" in own:
        own["waivers"] = sorted(own["waivers"])
    return {"settings": _hash(own)} if own else {}


def size_of(text: str | None) -> int | None:
    """Returns None for a text that is no fingerprint."""
    match = _FORM.fullmatch(text or "")
    return int(match[1]) if match else None


def differences(approved: str, actual: str) -> list[str]:
    return [name for name, one, other in zip(_PARTS, approved.split("-"), actual.split("-"), strict=False) if one != other]


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
