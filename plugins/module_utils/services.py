"""Stopping and starting the kubelet and containerd around an edit."""

from typing import Any, Dict, Optional

from . import cri, journal
from .host import Host
from .probes import system
from .waiting import wait_until_clear


def stop(host: Host, node: Optional[Dict[str, str]], cgroup_mode: Optional[str]) -> Dict[str, Any]:
    """Leaves no Pod, so that no old shim outlives a new daemon and no Pod holds up a reboot."""
    # A kubelet that does not survive the reboot leaves the Node with a stale boot ID. This still ties the host to it.
    with journal.writing(host) as log:
        log.node = node or log.node
        log.save()
    host.run("systemctl", "stop", "kubelet")
    # A restore may meet a daemon that is broken.
    removed = cri.remove_all_sandboxes() if cri.is_serving() else None
    # Asking the mounts means that a resumed run never reboots twice.
    return {"changed": True, "sandboxes_removed": removed, "reboot_required": cgroup_mode not in (None, system.cgroup_mode(host))}


def start(host: Host, timeout: int) -> Dict[str, Any]:
    host.run("systemctl", "daemon-reload")
    # A daemon that kept failing has used up its start limit.
    host.output("systemctl", "reset-failed", "containerd", "kubelet")
    host.run("systemctl", "restart", "containerd")
    wait_until_clear(lambda: None if cri.is_serving() else "containerd does not serve CRI; see `journalctl -u containerd`", timeout)
    host.run("systemctl", "start", "kubelet")
    return {"changed": True}
