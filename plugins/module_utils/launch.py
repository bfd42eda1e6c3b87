"""The flags with which the kubelet or containerd starts next.

A unit that names the program itself says them. Behind a shell or a script only the process does, or the note that refit took before it stopped that.
"""

import contextlib
import hashlib
import io
import json
import os
import posixpath
import re
from typing import List, NamedTuple, Optional, Tuple

from . import journal, path_state
from .host import Host, remembered
from .units import Service, flag_values

# Only these flags of a process keep their values, since others can hold credentials.
CHOSEN_FLAGS = {
    "kubelet": (
        "--config --config-dir --root-dir --feature-gates --cgroup-driver --container-runtime-endpoint --pod-manifest-path "
        "--fail-swap-on --fail-cgroupv1 --cpu-manager-policy --memory-manager-policy --kube-reserved-cgroup --system-reserved-cgroup "
        "--cgroup-root --enforce-node-allocatable --image-service-endpoint"
    ).split(),
    "containerd": ["--config", "-c"],
}
_PATH_FLAGS = ("--config", "-c", "--config-dir", "--root-dir", "--pod-manifest-path")
# A script often has the kubelet's name, and the program another, such as kubelet.real.
_PROCESS_NAMES = {"kubelet": "kubelet*", "containerd": "containerd"}
# refit's own files pass no flag, and it writes them while containerd runs.
OWN_DROP_IN = "zz-refit.conf"
OWN_ENVIRONMENT = "zz-refit.env"
# The kernel gives the time of the boot in whole seconds.
_CLOCK_SLACK_SECONDS = 2


class Launch(NamedTuple):
    # The program and its flags. Empty where they are unknown, and where there is no unit.
    words: List[str]
    # The shell or script that the unit starts in the program's place.
    wrapper: Optional[str] = None
    # Why the flags are unknown.
    obstacle: Optional[str] = None


@remembered
def find(host: Host, name: str) -> Launch:
    service = Service(host, name)
    command = service.command()
    if not command or _is_the_program(host, command[0], name):
        return Launch(command)
    wrapper, files = command[0], _start_files(host, service)
    starts = f"{name}.service starts {wrapper}"
    running = _running(host, name)
    if not running:
        noted = _noted(host, name, files)
        return Launch(noted, wrapper, None if noted else f"{starts}, and no {name} runs on the host to show its flags")
    words, started = running[0]
    if any(other != words for other, _started in running):
        return Launch([], wrapper, f"{starts}, and several processes of {name} run with different flags")
    for path in files:
        if os.path.getmtime(host.locate(path)) > started + _CLOCK_SLACK_SECONDS:
            return Launch([], wrapper, f"{starts}, and {path} has changed since {name} started")
    return Launch(words, wrapper)


def remember(host: Host) -> None:
    """Notes the flags that only a process shows. Call it before the process is stopped, so that a resumed run still knows them."""
    for name in CHOSEN_FLAGS:
        found = find(host, name)
        if found.wrapper and found.words:
            note = {"format": 1, "words": found.words, "files": _digest(host, _start_files(host, Service(host, name)))}
            with journal.writing(host):
                path_state.put(host.locate(_note_path(name)), {"type": "file", "mode": 0o600}, io.BytesIO(json.dumps(note).encode()))


def flag_names(words: List[str]) -> List[str]:
    return sorted({word[2:].partition("=")[0].replace("_", "-") for word in words if word.startswith("--")})


def _is_the_program(host: Host, path: str, name: str) -> bool:
    if not re.fullmatch(name + r"(-?v?\d[\d.]*)?", posixpath.basename(path)):
        return False
    # refit itself replaces the file that is named containerd.
    return name == "containerd" or not host.is_script(path)


def _start_files(host: Host, service: Service) -> List[str]:
    """The unit's files, and the scripts that its command names."""
    paths = re.findall(r"/[\w./@+-]+", " ".join(service.command()))
    scripts = [path for path in paths if host.is_script(path) or (path.endswith(".sh") and host.exists(path))]
    return [path for path in service.files() + scripts if not path.endswith((OWN_DROP_IN, OWN_ENVIRONMENT))]


def _running(host: Host, name: str) -> List[Tuple[List[str], float]]:
    found = []
    for process in host.processes(_PROCESS_NAMES[name]):
        # A process may end at any time.
        with contextlib.suppress(OSError, IndexError):
            if host.is_own_process(process):
                words, started = _read_process(host, process, name)
                # `kubelet --version` is not the node's kubelet.
                if words and (name != "kubelet" or {"config", "kubeconfig"} & set(flag_names(words))):
                    found.append((words, started))
    return found


def _read_process(host: Host, process: str, name: str) -> Tuple[List[str], float]:
    """Returns its program and flags, and when it started. The words are empty for a shell that runs a script of that name."""
    command = host.text(f"{process}/cmdline").rstrip("\0").split("\0")
    ticks = host.text(f"{process}/stat").rpartition(")")[2].split()[19]
    started = int(re.findall(r"btime (\d+)", host.text("/proc/stat"))[0]) + int(ticks) / os.sysconf("SC_CLK_TCK")
    if not posixpath.basename(command[0]).startswith(name):
        return [], started
    words = [host.resolve(f"{process}/exe").replace(" (deleted)", "")]
    for flag in CHOSEN_FLAGS[name]:
        for value in flag_values(command, flag):
            if value.startswith("-"):
                # A switch, and the next flag.
                value = ""
            elif value and flag in _PATH_FLAGS:
                value = posixpath.join(host.resolve(f"{process}/cwd"), value)
            words.append(f"{flag}={value}")
    return words + [f"--{other}" for other in flag_names(command) if f"--{other}" not in CHOSEN_FLAGS[name]], started


def _noted(host: Host, name: str, files: List[str]) -> List[str]:
    """Empty unless the files that start the program are as they were."""
    try:
        note = json.loads(host.text(_note_path(name)))
        return [str(word) for word in note["words"]] if (note["format"], note["files"]) == (1, _digest(host, files)) else []
    except (ValueError, KeyError, TypeError):
        return []


def _note_path(name: str) -> str:
    return f"{journal.FOLDER}/{name}-flags.json"


def _digest(host: Host, files: List[str]) -> str:
    return hashlib.sha256(json.dumps([[path, host.text(path)] for path in files]).encode()).hexdigest()
