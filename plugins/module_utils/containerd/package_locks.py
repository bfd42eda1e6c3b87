"""The locks of the package managers. dpkg and rpm fail at once while another process, such as unattended-upgrades, holds one."""

import contextlib
import fcntl
import os
import re
import struct
import time
from typing import Any, Dict, Optional

from ..errors import RefitError
from ..host import Host
from ..waiting import wait_until_clear

# For a lock that someone takes after the kubelet has stopped.
PATIENCE_SECONDS = 600
_LOCKS = (
    "/var/lib/dpkg/lock-frontend",
    "/var/lib/dpkg/lock",
    "/var/lib/apt/lists/lock",
    "/var/cache/apt/archives/lock",
    "/var/lib/rpm/.rpm.lock",
    "/usr/lib/sysimage/rpm/.rpm.lock",
    "/run/dnf/rpmtransaction.lock",
)
# dnf 4 writes its process ID here for the length of a transaction.
_PID_FILE = "/var/lib/dnf/rpmdb_lock.pid"
# struct flock: type, whence, start, length and process.
_FLOCK = struct.Struct("hhqqi4x")
_LOCKED_OUT = re.compile(r"locked by another process|could not get lock|can't create transaction lock", re.IGNORECASE)


def wait(host: Host, timeout: float = PATIENCE_SECONDS) -> None:
    wait_until_clear(lambda: _obstacle(host), timeout, interval=2)


def run(host: Host, *command: str, **options: Any) -> None:
    """Runs a command once the locks are free, and again if another process was quicker to take one."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        wait(host, max(deadline - time.monotonic(), 0))
        try:
            host.run(*command, **options)
            return
        except RefitError as error:
            if not _LOCKED_OUT.search(str(error)) or time.monotonic() >= deadline:
                raise
        time.sleep(1)


def _obstacle(host: Host) -> Optional[str]:
    holders: Dict[str, Optional[int]] = {path: _holder(host, path) for path in _LOCKS}
    noted = host.text(_PID_FILE).strip()
    # The file outlives a dnf that was killed, and another thread or process may have its ID by now.
    if noted.isdigit() and re.search(r"dnf|yum|python|packagekit", _name(host, int(noted))):
        holders[_PID_FILE] = int(noted)
    for path, process in holders.items():
        if process is not None:
            return f"{_name(host, process) or 'another program'} (process {process}) holds the package manager's lock {path}"
    return None


def _holder(host: Host, path: str) -> Optional[int]:
    """Asks the kernel, and takes no lock: that would make a package manager fail which starts just then."""
    try:
        descriptor = os.open(host.locate(path), os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        answer = _FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)))
    finally:
        os.close(descriptor)
    return None if answer[0] == fcntl.F_UNLCK else int(answer[-1])


def _name(host: Host, process: int) -> str:
    with contextlib.suppress(OSError):
        return host.text(f"/proc/{process}/comm").strip()
    return ""
