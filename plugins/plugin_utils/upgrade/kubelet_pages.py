"""What a kubelet's own pages tell of its node. They hold its Pods' variables and the headers of its URL, so only these facts are kept."""

import json
import re
from collections.abc import Iterable

from ..api import kubelets, objects
from ..api.client import Api
from ..migrations.static_pods import references
from ..model.facts import KubeletAnswer
from ..model.nested import Json, dig

_CGROUP_VERSION = re.compile(r"^kubelet_cgroup_version ([12])$", re.MULTILINE)
_SOURCE = "kubernetes.io/config.source"
# By the name that a host's facts have for it.
_SETTINGS = {
    "cgroup_driver": "cgroupDriver",
    "fail_cgroup_v1": "failCgroupV1",
    "fail_swap_on": "failSwapOn",
    "cpu_manager_policy": "cpuManagerPolicy",
    "memory_manager_policy": "memoryManagerPolicy",
}


def ask(api: Api, names: Iterable[str]) -> dict[str, KubeletAnswer]:
    # The metrics come last, since they hang with the runtime.
    answers = kubelets.ask(api, names, {"configz": _settings, "pods": _static_pods, "metrics": _cgroup})
    return {
        name: {
            "settings": pages.read.get("configz"),
            "static_pods": pages.read.get("pods"),
            "cgroup": pages.read.get("metrics"),
            "error": pages.error,
        }
        for name, pages in answers.items()
    }


def _settings(text: str) -> Json:
    """The page has the flags merged in, and every default filled in."""
    config = json.loads(text)["kubeletconfig"]
    gates = {name: bool(value) for name, value in (config.get("featureGates") or {}).items()}
    return {"feature_gates": gates, **{name: config.get(key) for name, key in _SETTINGS.items()}}


def _static_pods(text: str) -> list[Json]:
    """The API cannot tell these, because it refuses the mirror of a Pod that has references."""
    pods = [pod for pod in json.loads(text)["items"] or [] if dig(pod, "metadata", "annotations", _SOURCE) in ("file", "http")]
    described = [{"name": objects.full_name(pod), "references": list(map(str, references.find(pod["spec"])))} for pod in pods]
    return sorted(described, key=lambda pod: pod["name"])


def _cgroup(text: str) -> str:
    """The metric exists from 1.31 on, and counts the hybrid layout as v1."""
    return f"v{_CGROUP_VERSION.findall(text)[0]}"
