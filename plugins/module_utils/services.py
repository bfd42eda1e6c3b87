"""Stopping and starting the kubelet and containerd around an edit."""

from typing import Any, Dict

from . import cri, journal
from .errors import RefitError
from .host import Host
from .probes import system
from .waiting import wait_until_clear


def stop(host: Host, options: Dict[str, Any]) -> Dict[str, Any]:
    """Leaves no Pod, so that no old shim outlives a new daemon and no Pod holds up a reboot."""
    goal = options["goal"]
    with journal.writing(host) as log:
        # A kubelet that does not survive the reboot leaves the Node with a stale boot ID. This still ties the host to it.
        log.node = options["node"] or log.node
        # Undoing empties the journal, and without the API nothing else would say that the restart is still owed.
        log.undoing = {"boot_id": host.boot_id(), "goal": goal} if options["undoing"] else None
        log.save()
    host.run("systemctl", "stop", "kubelet")
    try:
        cri.remove_all_sandboxes()
        has_pods = False
    except RefitError:
        # The daemon may be what an undo has to repair. A reboot then removes what it could not.
        if cri.is_serving() and not options["undoing"]:
            raise
        has_pods = bool(host.processes("containerd-shim"))
    # Asking the mounts means that a resumed run never reboots twice.
    return {"changed": True, "reboot_required": has_pods or goal.get("cgroup") not in (None, system.cgroup_mode(host))}


def start(host: Host, timeout: int) -> Dict[str, Any]:
    host.run("systemctl", "daemon-reload")
    # A daemon that kept failing has used up its start limit.
    host.output("systemctl", "reset-failed", "containerd", "kubelet")
    host.run("systemctl", "restart", "containerd")
    wait_until_clear(lambda: None if cri.is_serving() else "containerd does not serve CRI; see `journalctl -u containerd`", timeout)
    host.run("systemctl", "start", "kubelet")
    with journal.writing(host) as log:
        log.undoing = None
        log.save()
    return {"changed": True}
