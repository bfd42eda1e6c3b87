"""One visit to a node: its facts, and the files that the controller parses."""

import base64
from typing import Any, Dict, List, Optional, Sequence

from .. import etcd, labels
from ..distributions import distributions
from ..host import Host
from ..journal import Journal
from ..runtimes import runtimes
from . import agents, cgroup_users, containerd, kubelet, proxy, static_pods, system

SUBJECTS = ("system", "kubelet", "containerd", "manifests", "proxy", "etcd", "cgroup_users", "agents")
# Slow to ask, and only a rollback without the API needs it.
KUBELET_VERSION = "kubelet_version"


def read(host: Host, subjects: List[str], paths: List[str], files: Sequence[str] = ()) -> Dict[str, Any]:
    """Reads the subjects, the manifests or configs at `paths`, and any further `files`.

    In the result, `files` maps a path to its content in base64, or None. They hold secrets. `listings` maps one of `paths` to its files.
    """
    with host.only_read():
        return _read(host, subjects, paths, files)


def _read(host: Host, subjects: List[str], paths: List[str], files: Sequence[str]) -> Dict[str, Any]:
    probes = {"system": system.probe, "kubelet": kubelet.probe, "etcd": etcd.probe, "agents": agents.probe}
    facts: Dict[str, Any] = {subject: probes[subject](host) for subject in subjects if subject in probes}
    if "containerd" in subjects:
        facts["containerd"] = containerd.probe(host, [] if "manifests" in subjects else paths)
        facts["runtime"] = runtimes.probe(host)
    if "cgroup_users" in subjects:
        facts.update(cgroup_users.probe(host, facts["system"]["cgroup_mode"]))
    facts["distribution"] = distributions.probe(host)
    facts["journal"] = Journal(host).summary()
    facts["selinux"] = labels.has_selinux(host)
    if KUBELET_VERSION in subjects:
        facts["kubelet"]["version"] = kubelet.version(host)
    if "manifests" in subjects:
        paths = paths + kubelet.likely_manifest_paths(host, facts["kubelet"])
    listings = {path: host.listing(path) if host.is_folder(path) else [path] for path in paths}
    wanted = [path for listing in listings.values() for path in listing]
    if "manifests" in subjects:
        facts["manifests"] = static_pods.probe(host, facts["kubelet"], sorted(set(wanted)))
        wanted = [path for path in wanted if path not in facts["manifests"]["oversized"]] + static_pods.files(facts["manifests"])
    if "proxy" in subjects:
        facts["proxy"] = proxy.probe(host, [path for listing in listings.values() for path in listing if path in wanted])
        wanted += proxy.files(facts["proxy"])
    if "system" in facts:
        wanted += system.files(facts["system"])
    if "kubelet" in facts:
        wanted += kubelet.settings_files(facts["kubelet"])
    if "containerd" in facts:
        wanted += containerd.files(facts["containerd"]) + runtimes.detect(host).sources()
    wanted += files
    return {"facts": facts, "listings": listings, "files": {path: _encode(host.read(path)) for path in wanted}, "is_live": host.is_live}


def _encode(content: Optional[bytes]) -> Optional[str]:
    return None if content is None else base64.b64encode(content).decode()
