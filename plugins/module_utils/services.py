"""Stopping and starting the kubelet and the runtime around an edit."""

import contextlib
import io
import os
import signal
from typing import Any, Dict, Iterator, List, Optional

from . import journal, launch, path_state, shutdown, versions
from .distributions import distributions
from .errors import RefitError
from .host import SEARCH_PATH, Host
from .probes import kubelet, system
from .runtimes import runtimes
from .waiting import wait_until_clear

COMMAND_LINES = journal.FOLDER + "/kernel-command-lines"
_SHIM_EXIT_SECONDS = 30
_LONE_RUNTIME = "refit-runtime"
_LONE_RUNTIME_SECONDS = 120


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
    stop_kubelet(host)
    runtime = runtimes.client(host)
    removal = shutdown.Removal(host, runtime, pods)
    with runtime_alone(host):
        try:
            removal.remove_all()
        except RefitError:
            # The daemon may be what an undo has to repair. A reboot then removes what it could not.
            if runtime.version() and not undoing:
                raise
            if not undoing and distributions.detect(host).containerd() and _shims(host):
                raise RefitError(f"{runtime.name} does not serve CRI, so the Pods cannot be stopped gracefully") from None
        else:
            _end_leaked_shims(host)
    # Asking the mounts means that a resumed run never reboots twice.
    reboot_required = reboot or goal.get("cgroup") not in (None, system.cgroup_mode(host)) or not _shims_have_ended(host)
    if reboot_required:
        set_checkpoints_aside(host)
    return {"changed": True, "reboot_required": reboot_required, "notes": removal.notes()}


def stop_kubelet(host: Host) -> None:
    launch.remember(host)
    host.run("systemctl", "stop", distributions.detect(host).unit)


@contextlib.contextmanager
def runtime_alone(host: Host) -> Iterator[None]:
    """Runs a containerd that has ended with the kubelet's unit for the block, so that the Pods which outlive both can be stopped.

    RKE2 does the same to remove its own static Pods. If this process dies, the next start of the unit ends the daemon.
    """
    distribution = distributions.detect(host)
    bundled = distribution.containerd()
    if not bundled or not bundled.command or not _shims(host):
        yield
        return
    unit = f"{distribution.unit}.service"
    properties = [f"--property={setting}" for setting in ("KillMode=process", f"Conflicts={unit}", f"After={unit}")]
    path = ":".join([*bundled.folders, SEARCH_PATH])
    host.output("systemctl", "stop", _LONE_RUNTIME)
    host.output("systemctl", "reset-failed", _LONE_RUNTIME)
    try:
        # The block finds out whether it serves, and knows whether it can do without.
        with contextlib.suppress(RefitError):
            host.run("systemd-run", f"--unit={_LONE_RUNTIME}", *properties, f"--setenv=PATH={path}", *bundled.command)
            _wait_for_cri(host, _LONE_RUNTIME, _LONE_RUNTIME_SECONDS)
        yield
    finally:
        host.output("systemctl", "stop", _LONE_RUNTIME)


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
    host.output("systemctl", "reset-failed", *runtimes.needed_units(host))
    units, runtime = runtimes.detect(host).units(), runtimes.client(host)
    for unit in units:
        host.run("systemctl", "restart", unit)
    _wait_for_cri(host, units[-1], timeout)
    if versions.older(runtime.version(), at_least):
        raise RefitError(f"CRI is served by {runtime.version()}, not by {at_least}")
    return {"changed": True}


def start(host: Host, timeout: int) -> Dict[str, Any]:
    restart_runtime(host, timeout)
    host.run("systemctl", "start", distributions.detect(host).unit)
    with journal.writing(host) as log:
        log.undoing = None
        log.save()
    return {"changed": True}


def restart_kubelet(host: Host) -> Dict[str, Any]:
    """Restarts the kubelet's unit alone. Pods keep running through it."""
    launch.remember(host)
    host.run("systemctl", "daemon-reload")
    unit = distributions.detect(host).unit
    host.output("systemctl", "reset-failed", unit)
    host.run("systemctl", "restart", unit)
    return {"changed": True}


def _wait_for_cri(host: Host, unit: str, timeout: int) -> None:
    runtime = runtimes.client(host)
    wait_until_clear(lambda: None if runtime.version() else f"{runtime.name} does not serve CRI; see `journalctl -u {unit}`", timeout)


def _shims(host: Host) -> List[str]:
    return runtimes.detect(host).shims()


def _end_leaked_shims(host: Host) -> None:
    """With every sandbox removed they serve nothing, and would cost a reboot that nobody has planned for."""
    for process in [] if _shims_have_ended(host) else _shims(host):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(os.path.basename(process)), signal.SIGKILL)


def _shims_have_ended(host: Host) -> bool:
    with contextlib.suppress(RefitError):
        wait_until_clear(lambda: "a shim runs" if _shims(host) else None, _SHIM_EXIT_SECONDS)
    return not _shims(host)
