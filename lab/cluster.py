"""Reaching the running lab: its API, and its guests."""

import secrets
import shlex
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from . import control_plane, fleet, process, qemu
from .layout import WEB_NODE_PORT, Machine, state_dir
from .process import LabError, run, wait_until

# ssh exits with this when the connection fails, and otherwise with the command's status.
_NO_CONNECTION = 255


def kubectl(*arguments: str | Path, stdin: str = "") -> str:
    return control_plane.kubectl(state_dir(), *arguments, stdin=stdin)


def get(*arguments: str) -> Any:
    return control_plane.get(state_dir(), *arguments)


def is_ready(item: dict[str, Any]) -> bool:
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in item["status"].get("conditions", []))


def ssh(machine: Machine, script: str, stdin: str = "") -> str:
    """Runs a shell script as root on a guest."""
    return run(*_as_root(machine, script), stdin=stdin)


def ssh_until_done(machine: Machine, script: str) -> str:
    """Runs a shell script once, however many connections that takes. A later one waits for the script and collects its outcome."""
    record = f"/run/lab-{secrets.token_hex(8)}"
    once = (
        f"exec 9>{record}.lock; flock 9\n"
        f"if ! test -e {record}.status; then\n"
        f"  status=0; sh -ec {shlex.quote(script)} </dev/null >{record}.out 2>{record}.err 9>&- || status=$?\n"
        f"  echo $status >{record}.status\n"
        "fi\n"
        f"cat {record}.out; cat {record}.err >&2; test $(cat {record}.status) = 0"
    )

    def attempt() -> subprocess.CompletedProcess[str]:
        done = subprocess.run(_as_root(machine, once), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode == _NO_CONNECTION:
            raise LabError(done.stderr)
        return done

    done = wait_until(f"SSH on {machine.host}", attempt)
    if done.returncode:
        raise LabError(f"`{script}` failed on {machine.host}:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def copy_to(machine: Machine, source: Path, destination: str) -> None:
    with open(source, "rb") as content:
        subprocess.run(_as_root(machine, f"install -D -m 644 /dev/stdin {shlex.quote(destination)}"), stdin=content, check=True)


def answers(machine: Machine) -> bool:
    try:
        return ssh(machine, "echo up") == "up\n"
    except LabError:
        return False


def console(machine: Machine) -> str:
    return (state_dir() / f"{machine.host}.log").read_text(errors="replace")


def power_on(machine: Machine) -> None:
    process.launch(state_dir(), machine.host)


def power_off(machine: Machine) -> None:
    process.stop(state_dir(), machine.host)


def disk_of(machine: Machine) -> Path:
    return fleet.disk_of(machine) if machine.kind == "fleet" else qemu.disk_of(machine)


def call_web(machine: Machine, timeout: float = 10) -> str:
    """Returns the name of the Pod that answers on a guest's NodePort."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{machine.address}:{WEB_NODE_PORT}/", timeout=timeout) as answer:
        return str(answer.read().decode().strip())


def _as_root(machine: Machine, script: str) -> list[str]:
    return ["ssh", "-F", str(state_dir() / "ssh_config"), machine.host, "sudo", "sh", "-ec", shlex.quote(script)]
