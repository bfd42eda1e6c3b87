"""The cluster of this lab: the `platforms` in the molecule.yml of the scenario that REFIT_LAB_SCENARIO names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .layout import MOST_MACHINES, SOURCE, Machine
from .process import LabError

SCENARIOS = SOURCE.parent / "molecule"
HAS_KVM = os.path.exists("/dev/kvm") and bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()))
_KEYS = ("name", "kind", "kubernetes", "zone", "control_plane")


@dataclass(frozen=True)
class Cluster:
    machines: tuple[Machine, ...]
    kubernetes: str


# For the demo, and whatever else runs without a scenario. It needs no kernel to be built.
_TWO_GUESTS = Cluster((Machine(1), Machine(2)), "1.34.3")


def read(path: Path, has_kvm: bool) -> Cluster:
    """Returns the cluster that a molecule.yml states. With KVM every node is a QEMU guest, which is then the faster kind."""
    if not path.exists():
        raise LabError(f"{path} does not exist")
    platforms = yaml.safe_load(path.read_bytes()).get("platforms") or []
    if problem := _problem(platforms):
        raise LabError(f"{path}: {problem}")
    machines = tuple(
        Machine(
            number,
            "qemu" if has_kvm and platform["kind"] == "fleet" else platform["kind"],
            str(platform.get("zone", "")),
            platform.get("control_plane", False),
        )
        for number, platform in enumerate(platforms, 1)
    )
    return Cluster(machines, platforms[0]["kubernetes"])


def _problem(platforms: list[dict[str, Any]]) -> str | None:
    if not 1 <= len(platforms) <= MOST_MACHINES:
        return f"`platforms` has to list from 1 to {MOST_MACHINES} nodes"
    for number, platform in enumerate(platforms, 1):
        host = Machine(number).host
        if unknown := [key for key in platform if key not in _KEYS]:
            return f"{host} has the key {unknown[0]}, which is none of {', '.join(_KEYS)}"
        if platform.get("name") != host:
            return f"node {number} has to be named {host}"
        if platform.get("kind") not in ("fleet", "qemu", "el"):
            return f"the kind of {host} has to be fleet, qemu or el"
        # The lab's kubeadm config has the API version v1beta4.
        if not re.fullmatch(r"1\.(3[1-9]|[4-9]\d)\.\d+", str(platform.get("kubernetes"))):
            return f"the kubernetes of {host} has to be a full version from 1.31.0 on"
        if platform["kubernetes"] != platforms[0]["kubernetes"]:
            return f"{host} has another Kubernetes than the first node"
        if bool(platform.get("control_plane")) != bool(platforms[0].get("control_plane")):
            return f"{host} differs from the first node in control_plane, which all or none have to run"
    return None


NAME = os.environ.get("REFIT_LAB_SCENARIO")
try:
    _CLUSTER = read(SCENARIOS / NAME / "molecule.yml", HAS_KVM) if NAME else _TWO_GUESTS
except LabError as error:
    raise SystemExit(f"lab: {error}") from None
MACHINES, KUBERNETES_VERSION = _CLUSTER.machines, _CLUSTER.kubernetes
