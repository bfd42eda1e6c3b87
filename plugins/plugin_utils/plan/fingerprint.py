"""A plan's fingerprint. It has three parts, so that a mismatch can say what differs."""

import hashlib
import json
from typing import Any

from ..model.settings import Settings

_PARTS = ("nodes", "targets or waivers", "edits")


def of(edits_by_node: dict[str, dict[str, str]], settings: Settings) -> str:
    """The edits are digests by migration, both those to come and those that refit has made, so its own progress is no difference."""
    targets = [settings.migrations, settings.containerd_version, settings.kube_proxy_mode, sorted(settings.waivers)]
    return "-".join(_hash(part) for part in (sorted(edits_by_node), targets, edits_by_node))


def differences(approved: str, actual: str) -> list[str]:
    if approved.count("-") != len(_PARTS) - 1:
        return ["fingerprint's form"]
    return [name for name, one, other in zip(_PARTS, approved.split("-"), actual.split("-"), strict=True) if one != other]


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
