"""What on a node depends on cgroup v1, and the counters by which a canary is judged."""

import contextlib
import os
import re
from typing import Any, Dict, List, Optional, Set

from ..errors import RefitError
from ..host import Host
from ..runtimes import runtimes
from ..texts import readable
from ..units import Service

_CONTROLLER = re.compile(r"(?<![\w.-])(?:cpu|cpuset|cpuacct|memory|hugetlb|pids|blkio|devices|freezer|net_cls|net_prio|systemd)(?![\w.-])")
# The first folder below the mount: a variable, a list in braces, or a name.
_FOLDER = re.compile(r"/sys/fs/cgroup/\"?(?:\$\{?(\w+)|(\{[^}\s]*\}|[\w.-]+))")
_HEAP_LIMIT = re.compile(r"-Xmx\d|-XX:(?:MaxHeapSize|MaxRAM)=\d")
_JAVA_VARIABLES = ("JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=", "_JAVA_OPTIONS=", "OPENJ9_JAVA_OPTIONS=")
_STARTED_AT_BOOT = ("/etc/systemd/system/*.service", "/etc/systemd/system/*.d/*.conf", "/etc/fstab", "/etc/rc.local")
_POD_GROUPS = ("kubepods*/*pod????????[-_]*", "kubepods*/*/*pod????????[-_]*")
_FIFO_AND_ROUND_ROBIN = ("1", "2")


def probe(host: Host, mode: str) -> Dict[str, Any]:
    is_v1 = mode != "v2"
    return {
        "v1_paths": _v1_paths(host) if is_v1 else [],
        "realtime_processes": _realtime_processes(host) if is_v1 and host.is_live else [],
        "containers": _containers(host) if is_v1 and host.is_live else [],
        "jvms": [jvm for jvm in map(_jvm, _process_folders()) if jvm] if host.is_live else [],
        "measurements": _measurements(host, "/sys/fs/cgroup" + "/cpu" * is_v1),
    }


def java_release(root: str, library: str) -> Dict[str, str]:
    """From the `release` file above a JVM's library. The files are a container's, so nothing is run, and no link is followed."""
    folders = library.split("/")[1:-1]
    for depth in range(len(folders), 0, -1):
        paths = ["/".join([root, *(folders[:depth] + ["release"])[:length]]) for length in range(1, depth + 2)]
        if os.path.isfile(paths[-1]) and not any(map(os.path.islink, paths)):
            with open(os.open(paths[-1], os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as release:
                return dict(re.findall(r'(?m)^(\w+)="?([\w.+ -]{1,60})', readable(release.read(1 << 16))))
    return {}


def _v1_paths(host: Host) -> List[str]:
    paths = [path for pattern in _STARTED_AT_BOOT for path in host.glob(pattern)]
    for name in runtimes.needed_units(host):
        paths += _files_of_the_start(host, Service(host, name))
    found = [f"{path} names /sys/fs/cgroup/{name}" for path in dict.fromkeys(paths) for name in sorted(_v1_folders(_code(host, path)))]
    return found + ["/etc/cgconfig.conf defines groups"] * bool(re.search(r"(?m)^\s*(group|mount)\b", host.text("/etc/cgconfig.conf")))


def _files_of_the_start(host: Host, service: Service) -> List[str]:
    """Returns a unit's files, the scripts that they name, and the scripts that those name."""
    files = service.files()
    for path in files:
        for named in re.findall(r"(?<![\w}])/[\w./@+-]+", _code(host, path)):
            if named in files or named.startswith(("/proc/", "/sys/", "/dev/")):
                continue
            with contextlib.suppress(OSError, RefitError):
                if (host.is_script(named) or named.endswith(".sh")) and host.read(named):
                    files.append(named)
    return files


def _code(host: Host, path: str) -> str:
    return re.sub(r"(?m)^[ \t]*[#;].*|[ \t]#.*", "", host.text(path))


def _v1_folders(text: str) -> Set[str]:
    names: Set[str] = set()
    for variable, folder in _FOLDER.findall(text.replace("$$", "$")):
        values = re.findall(rf"\b{variable}(?:=| in )([^;\n]*)", text) if variable else [folder]
        names.update(_CONTROLLER.findall(" ".join(values)))
    return names


def _realtime_processes(host: Host) -> List[str]:
    """Only a kernel with real-time group scheduling minds them."""
    names = set()
    for process in _process_folders() if host.exists("/sys/fs/cgroup/cpu/cpu.rt_runtime_us") else []:
        with contextlib.suppress(OSError):
            # The kernel's own threads have no command line, and stay in the root group.
            for thread in os.listdir(f"{process}/task") if _read(f"{process}/cmdline") else []:
                if _read(f"{process}/task/{thread}/stat").rpartition(")")[2].split()[38] in _FIFO_AND_ROUND_ROBIN:
                    names.add(_read(f"{process}/comm").strip())
    return sorted(names)


def _containers(host: Host) -> Optional[List[Dict[str, Any]]]:
    """None where the runtime does not list them."""
    try:
        containers = runtimes.client(host).running_containers()
    except RefitError:
        return None
    for container in containers:
        container["host_paths"] = [path for path in container["host_paths"] if f"{path}/".startswith("/sys/fs/cgroup/")]
    return containers


def _jvm(process: str) -> Optional[Dict[str, Any]]:
    with contextlib.suppress(OSError):
        group = re.search(r"pod([0-9a-f_-]{32,36})\b.*?([0-9a-f]{64})", _read(f"{process}/cgroup"))
        mapped = _read(f"{process}/maps") if group else ""
        library = re.search(r"(?m) (/.*/libjvm\.so)$", mapped) if "libjvm.so" in mapped else None
        if group and library:
            return {
                "pod_uid": group.group(1).replace("_", "-"),
                "container_id": group.group(2),
                "path": library.group(1),
                "version": java_release(f"{process}/root", library.group(1)).get("JAVA_VERSION"),
                "is_openj9": "libj9vm" in mapped,
                "has_heap_limit": has_heap_limit(process),
            }
    return None


def has_heap_limit(process: str) -> bool:
    """Whether a JVM's arguments, or the variables that it reads itself, set the size of its heap."""
    with contextlib.suppress(OSError):
        variables = [item for item in _read(f"{process}/environ").split("\0") if item.startswith(_JAVA_VARIABLES)]
        return any(_HEAP_LIMIT.search(text) for text in [_read(f"{process}/cmdline"), *variables])
    return False


def _measurements(host: Host, cpu_root: str) -> Dict[str, float]:
    """All count from the boot, or from the start of a Pod."""
    found: Dict[str, float] = {}
    for count in re.findall(r"oom_kill (\d+)", host.text("/proc/vmstat")):
        found["oom_kills"] = int(count)
    for seconds in host.text("/proc/uptime").split()[:1]:
        found["uptime_hours"] = round(float(seconds) / 3600, 2)
    statistics = ""
    with contextlib.suppress(OSError):
        statistics = "".join(host.text(path) for pattern in _POD_GROUPS for path in host.glob(f"{cpu_root}/{pattern}/cpu.stat"))
    periods, throttled = (sum(map(int, re.findall(rf"(?m)^{name} (\d+)", statistics))) for name in ("nr_periods", "nr_throttled"))
    return {**found, **({"cpu_throttled_percent": round(100 * throttled / max(periods, 1), 2)} if statistics else {})}


def _process_folders() -> List[str]:
    return [f"/proc/{name}" for name in os.listdir("/proc") if name.isdigit()]


def _read(path: str) -> str:
    with open(path, "rb") as content:
        return readable(content.read())
