"""Stopping and starting the kubelet and containerd around an edit."""

import contextlib
import io
import os
import signal
from typing import Any, Dict, Optional

from . import journal, launch, path_state, shutdown, versions
from .containerd import daemon
from .errors import RefitError
from .host import Host
from .probes import kubelet, system
from .waiting import wait_until_clear

COMMAND_LINES = journal.FOLDER + "/kernel-command-lines"
_SHIM_EXIT_SECONDS = 30


def stop(
    host: Host, node: Optional[Dict[str, str]], goal: Dict[str, Any], undoing: bool, reboot: bool, pods: Dict[str, shutdown.Spec]
) -> Dict[str, Any]:
    """Stops the kubelet and removes every Pod, so that no old shim outlives a new daemon and no Pod holds up a reboot.

    `pods` is what the API said of them, by NAMESPACE/NAME. It may lack any.
    """
    with journal.writing(host) as log:
        # A kubelet that does not survive the reboot leaves the Node with a stale boot ID. This still ties the host to it.
        log.node = node or log.node
        # Undoing empties the journal, and without the API nothing else would say that the restart is still owed.
        log.undoing = {"boot_id": host.boot_id(), "goal": goal} if undoing else None
        log.save()
        keep_command_line(host)
    launch.remember(host)
    host.run("systemctl", "stop", "kubelet")
    runtime = daemon.runtime(host)
    removal = shutdown.Removal(host, runtime, pods)
    try:
        removal.remove_all()
    except RefitError:
        # The daemon may be what an undo has to repair. A reboot then removes what it could not.
        if runtime.version() and not undoing:
            raise
    else:
        _end_leaked_shims(host)
    # Asking the mounts means that a resumed run never reboots twice.
    reboot_required = reboot or goal.get("cgroup") not in (None, system.cgroup_mode(host)) or not _shims_have_ended(host)
    if reboot_required:
        set_checkpoints_aside(host)
    return {"changed": True, "reboot_required": reboot_required, "notes": removal.notes()}


def keep_command_line(host: Host) -> None:
    """Adds the kernel's command line to a file for the console, since messages mask its passwords.

    No line is replaced, so that a run which resumes after the reboot does not lose the old one.
    """
    lines = (host.read(COMMAND_LINES) or b"").splitlines()
    line = (host.read("/proc/cmdline") or b"").strip()
    if line not in lines:
        content = b"\n".join([*lines, line]) + b"\n"
        path_state.put(host.locate(COMMAND_LINES), {"type": "file", "mode": 0o600}, io.BytesIO(content))


def set_checkpoints_aside(host: Host) -> None:
    """A reboot can shift the CPUs and memory that they describe, and the kubelet then exits. With no Pod left they hold nothing of use."""
    root = kubelet.root_folder(host)
    for path in (f"{root}/cpu_manager_state", f"{root}/memory_manager_state"):
        if '"static"' in host.text(path).lower():
            os.rename(host.locate(path), host.locate(path + ".before-reboot"))


def restart_runtime(host: Host, timeout: int, at_least: str = "1") -> Dict[str, Any]:
    host.run("systemctl", "daemon-reload")
    # A daemon that kept failing has used up its start limit.
    host.output("systemctl", "reset-failed", "containerd", "kubelet")
    host.run("systemctl", "restart", "containerd")
    runtime = daemon.runtime(host)
    wait_until_clear(lambda: None if runtime.version() else "containerd does not serve CRI; see `journalctl -u containerd`", timeout)
    if versions.older(runtime.version(), at_least):
        raise RefitError(f"CRI is served by {runtime.version()}, not by {at_least}")
    return {"changed": True}


def start(host: Host, timeout: int) -> Dict[str, Any]:
    restart_runtime(host, timeout)
    host.run("systemctl", "start", "kubelet")
    with journal.writing(host) as log:
        log.undoing = None
        log.save()
    return {"changed": True}


def restart_kubelet(host: Host) -> Dict[str, Any]:
    """Restarts the kubelet alone. Pods keep running through it."""
    launch.remember(host)
    host.run("systemctl", "daemon-reload")
    host.output("systemctl", "reset-failed", "kubelet")
    host.run("systemctl", "restart", "kubelet")
    return {"changed": True}


def _end_leaked_shims(host: Host) -> None:
    """With every sandbox removed they serve nothing, and would cost a reboot that nobody has planned for."""
    for process in [] if _shims_have_ended(host) else daemon.shims(host):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(os.path.basename(process)), signal.SIGKILL)


def _shims_have_ended(host: Host) -> bool:
    with contextlib.suppress(RefitError):
        wait_until_clear(lambda: "a shim runs" if daemon.shims(host) else None, _SHIM_EXIT_SECONDS)
    return not daemon.shims(host)
