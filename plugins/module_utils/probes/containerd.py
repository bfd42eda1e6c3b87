"""containerd's unit and files, and what the running daemon says of itself."""

import contextlib
import os
import posixpath
import re
from typing import Any, Dict, List, Optional

from .. import launch, versions
from ..containerd import daemon, next_start, package_managers, staging, unit
from ..errors import RefitError, Refusal
from ..host import Host
from ..runtimes import runtimes
from ..runtimes.containerd import UNIT, Containerd

_DEFAULT_HOSTS_FOLDERS = ("/etc/containerd/certs.d", "/etc/docker/certs.d")
_STRING = r""""(?:[^"\\]|\\.)*"|'[^']*'"""


def probe(host: Host, other_configs: List[str]) -> Dict[str, Any]:
    running = _running(host) if host.is_live and isinstance(runtimes.detect(host), Containerd) else None
    limit = _kept_limit(host, running)
    drop_ins, unit_obstacle = {"package": unit.drop_in(host, limit, from_tarball=False)}, None
    try:
        drop_ins["tarball"] = unit.drop_in(host, limit, from_tarball=True)
    except Refusal as refusal:
        unit_obstacle = refusal.evidence
    mains = [daemon.config_path(host)] + other_configs
    beside = [posixpath.join(posixpath.dirname(main), name) for main in mains for name in ("certs.d", "refit-certs.d")]
    upgrade = next_start.upgrade(host, mains[0])
    runs_2x = bool(running and not versions.older(running["version"], "2"))
    return {
        "config_path": mains[0],
        "flags_unknown": launch.find(host, UNIT).obstacle if Containerd(host).units() == [UNIT] else None,
        "imports": imports(host, mains),
        "hosts_folders": {folder: host.glob(f"{folder}/*/*") for folder in (*beside, *_DEFAULT_HOSTS_FOLDERS)},
        "unit_obstacle": unit_obstacle,
        "drop_ins": drop_ins,
        "path_files": unit.path_files(host),
        "staged": staging.releases(host),
        "package_version": unit.package_version(host),
        "proven": staging.note(host, staging.PROOF),
        "written_by": "nodeadm" if host.exists("/etc/eks") else "Kubespray" if host.exists("/etc/kubernetes/kubelet.env") else None,
        "shared_with_docker": host.exists("/run/containerd/io.containerd.runtime.v2.task/moby") or host.exists("/run/docker.pid"),
        "running": running,
        "upgrade": upgrade,
        "next_start": next_start.program(host) if host.is_live and (upgrade or runs_2x) else None,
        "package_brings_runc": not runs_2x and package_managers.brings_runc(host),
        "has_apparmor_2": _has_apparmor_2(host),
    }


def files(facts: Dict[str, Any]) -> List[str]:
    hosts_files = [path for paths in facts["hosts_folders"].values() for path in paths if path.endswith("/hosts.toml")]
    return [facts["config_path"]] + [path for paths in facts["imports"].values() for path in paths] + hosts_files


def imports(host: Host, mains: List[str]) -> Dict[str, List[str]]:
    """A reading that saves a second visit. The controller parses the TOML, and refuses an import that is not here."""
    found: Dict[str, List[str]] = {}
    queue = list(mains)
    for path in queue:
        text = re.sub(rf"({_STRING})|#.*", lambda match: match.group(1) or "", host.text(path))
        listed = re.search(rf"""^\s*["']?imports["']?\s*=\s*\[((?:{_STRING}|[\s,])*)\]""", text, re.MULTILINE)
        for entry in re.findall(_STRING, listed.group(1) if listed else ""):
            pattern = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry[1:-1]))
            found[pattern] = host.glob(pattern) if "*" in pattern else [pattern]
            queue += [name for name in found[pattern] if name not in queue]
    return found


def _has_apparmor_2(host: Host) -> bool:
    """Whether containerd uses AppArmor, and that lacks the file which came with version 3."""
    is_used = host.text("/sys/module/apparmor/parameters/enabled").startswith("Y") and host.has_program("apparmor_parser")
    return is_used and not host.exists("/etc/apparmor.d/abi/3.0")


def _kept_limit(host: Host, running: Optional[Dict[str, Any]]) -> Optional[str]:
    """Returns the open-files limit that an install would write into the drop-in."""
    if not running:
        return None
    measured = running["open_files"] if versions.older(running["version"], "2") else None
    with contextlib.suppress(RefitError, OSError, KeyError):
        return measured or staging.note(host, staging.OPEN_FILES) or running["open_files"] or unit.own_limit(host)
    return None


def _running(host: Host) -> Optional[Dict[str, Any]]:
    runtime = runtimes.client(host)
    version = runtime.version()
    try:
        config = runtime.configuration() if version else None
    except RefitError:
        config = None
    if config is None:
        return None
    handlers = config.get("containerd") or {}
    options = ((handlers.get("runtimes") or {}).get(handlers.get("defaultRuntimeName")) or {}).get("options") or {}
    spellings = [options[name] for name in sorted(options) if name.lower() == "systemdcgroup"]
    driver = "systemd" if (spellings and spellings[-1]) or config.get("systemdCgroup") else "cgroupfs"
    facts = {
        "version": version,
        "cgroup_driver": driver if config else None,
        "sandbox_image": config.get("sandboxImage"),
        "cni_bin_dir": (config.get("cni") or {}).get("binDir"),
        "open_files": None,
        **daemon.runc(host, config),
    }
    # A Pod may end between two calls.
    with contextlib.suppress(RefitError, OSError):
        facts["open_files"] = daemon.open_files(host, runtime)
    if versions.older(version, "2"):
        root = config.get("containerdRootDir") or "/"
        space = os.statvfs(root)
        facts.update(deprecations=runtime.deprecations(), schema_1_images=runtime.schema_1_images())
        facts.update(root=root, free_bytes=space.f_bfree * space.f_frsize)
    return facts
