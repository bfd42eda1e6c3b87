"""containerd's unit, and what the running daemon says of itself."""

from typing import Any, Dict, Optional

from .. import containerd_release, cri
from ..errors import RefitError, Refusal
from ..host import Host
from ..units import Service, flag

_USUAL_CONFIG = "/etc/containerd/config.toml"


def probe(host: Host) -> Dict[str, Any]:
    try:
        containerd_release.unit_drop_in(host)
        unit_obstacle = None
    except Refusal as refusal:
        unit_obstacle = refusal.evidence
    return {
        "config_path": flag(Service(host, "containerd").command(), "--config", "-c") or _USUAL_CONFIG,
        "unit_obstacle": unit_obstacle,
        "package_version": containerd_release.package_version(host),
        "shared_with_docker": host.exists("/run/containerd/io.containerd.runtime.v2.task/moby") or host.exists("/run/docker.pid"),
        "running": _running() if host.is_live else None,
    }


def _running() -> Optional[Dict[str, Any]]:
    try:
        version, config = cri.version(), cri.configuration()
    except RefitError:
        return None
    runtime = config.get("containerd") or {}
    default_handler = (runtime.get("runtimes") or {}).get(runtime.get("defaultRuntimeName")) or {}
    options = default_handler.get("options") or {}
    spellings = [options[name] for name in sorted(options) if name.lower() == "systemdcgroup"]
    return {
        "version": version,
        "cgroup_driver": "systemd" if spellings and spellings[-1] else "cgroupfs",
        "sandbox_image": config.get("sandboxImage"),
        "cni_bin_dir": (config.get("cni") or {}).get("binDir"),
    }
