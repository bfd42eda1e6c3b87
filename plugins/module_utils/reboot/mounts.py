"""Mounts, and which of them hold the data of the runtime, the kubelet, etcd or local volumes."""

import contextlib
import re
from typing import Dict, Iterator, List, NamedTuple, Optional

from ..distributions import distributions
from ..host import Host
from ..probes import kubelet
from ..probes.next_boot import NextBoot, mount_table, unit_of_mount
from ..runtimes import runtimes
from ..units import flag
from .row import Difference, Values

# The defaults of kubeadm's etcd, and of the provisioners of local volumes.
_USUAL_DATA = (
    "/var/lib/etcd",
    "/mnt/disks",
    "/mnt/fast-disks",
    "/opt/local-path-provisioner",
    "/var/openebs",
    "/var/lib/longhorn",
    "/var/lib/rook",
)
# Those of the kernel, of sessions, of snaps, and of Pods and their volumes.
_CHANGING_ANYWAY = re.compile(
    r"/(sys|proc|dev|snap|var/lib/snapd)(/.*)?|/run/(containerd|containers|crio|(net|ipc|uts|pid)ns|user|credentials|docker|calico|cilium|snapd)/.*|"
    r".*/(io\.containerd\.runtime\.[^/]+|storage/overlay(-containers)?|rootfs/overlayfs)/.*|"
    r".*/(pods/[^/]+/volume[^/]*|plugins/kubernetes\.io|snapshots|tmpmounts|overlay2)/.*|.*/(sandboxes|containers)/[0-9a-f]{64}/.*"
)
_LOCAL_VOLUME = re.compile(r"/volumes/kubernetes\.io~local-volume/|/volume-subpaths/")


class _Mount(NamedTuple):
    source: str
    kind: str


def running(host: Host) -> Values:
    return {point: mount.kind for point, mount in _lasting(host).items()}


def holds(before: str, after: Optional[str]) -> bool:
    return after is not None


def with_data(host: Host, values: Values) -> Dict[str, str]:
    """Returns, by mount point, the data that it holds."""
    mounts, folders = _lasting(host), _data_folders(host)
    of_volumes = {fields[0] for fields in mount_table(host, "/proc/self/mounts") if _LOCAL_VOLUME.search(fields[1])}
    found = {}
    for point, mount in mounts.items():
        is_disk = mount.source.startswith("/dev/")
        held = [folder for folder in folders if _is_within(folder, point) or (is_disk and _is_within(point, folder))]
        if held:
            found[point] = f"the data in {held[0]}"
        elif is_disk and mount.source in of_volumes and mount != mounts.get("/") and not _is_within(point, kubelet.root_folder(host)):
            found[point] = "a local volume"
    found.pop("/", None)
    return found


def at_boot(boot: NextBoot) -> Iterator[Difference]:
    host = boot.host
    mounts, fstab = _lasting(host), {}
    is_ignored = re.search(r"(?<!\S)fstab=(no?|0|f|false|off)(?!\S)", host.text("/proc/cmdline"))
    for fields in [] if is_ignored else mount_table(host, "/etc/fstab"):
        options = "".join(fields[3:4]).split(",")
        if "noauto" not in options or "x-systemd.automount" in options or unit_of_mount(fields[1]) in boot.units:
            fstab[host.resolve(_unescaped(fields[1]))] = fields[0]
    for point, data in with_data(host, {}).items():
        mount = mounts[point]
        if point in fstab and _is_another_disk(host, fstab[point], mount):
            yield Difference(f"{point} holds {data} on {mount.source}, and /etc/fstab mounts {fstab[point]} there")
        elif point not in fstab and not _is_made_otherwise(boot, point, mount):
            cause = f". With {is_ignored.group()} on the kernel's command line, systemd ignores that file" if is_ignored else ""
            yield Difference(f"{point} holds {data}, and neither /etc/fstab nor a unit mounts it at boot{cause}")


def _lasting(host: Host) -> Dict[str, _Mount]:
    """Returns the topmost mount at each point. A folder that is bound to itself has the same files without that."""
    on_themselves = {fields[4] for fields in mount_table(host, "/proc/self/mountinfo") if fields[3] == fields[4] != "/"}
    rows = mount_table(host, "/proc/self/mounts")
    root = [fields[0] for fields in rows if fields[1] == "/"]
    rows = [fields for fields in rows if not (fields[1] in on_themselves and fields[0] in root)]
    return {_unescaped(fields[1]): _Mount(fields[0], fields[2]) for fields in rows if not _CHANGING_ANYWAY.fullmatch(fields[1])}


def _data_folders(host: Host) -> List[str]:
    folders = runtimes.detect(host).data_folders() + list(filter(host.is_folder, distributions.detect(host).data_folders()))
    folders += [kubelet.root_folder(host), *_of_etcd(host), *filter(host.is_folder, _USUAL_DATA)]
    return [host.resolve(folder) for folder in folders]


def _of_etcd(host: Host) -> Iterator[str]:
    """A static Pod sees its data under another path than the host's, so its manifest's volumes count too."""
    for process in host.processes("etcd"):
        # A process may end at any time.
        with contextlib.suppress(OSError):
            command = host.text(f"{process}/cmdline").split("\0")
            yield from filter(None, (flag(command, "--data-dir"), flag(command, "--wal-dir")))
            settings = host.text(f"{process}/environ").replace("\0", "\n") + "\n" + host.text(flag(command, "--config-file") or "/")
            yield from re.findall(r"""(?mi)^(?:ETCD_)?(?:data|wal)[-_]dir[=:] *["']?(/[^\s"']+)""", settings)
    for folder in kubelet.likely_manifest_paths(host, kubelet.probe(host)):
        for path in host.glob(f"{folder}/etcd*"):
            yield from re.findall(r"""hostPath:\s+(?:type: \w+\s+)?path: ["']?(/[^\s"']+)""", host.text(path))


def _is_made_otherwise(boot: NextBoot, point: str, mount: _Mount) -> bool:
    host, unit = boot.host, unit_of_mount(point)
    # What was generated from /etc/fstab outlives its line.
    generated = [path for path in host.glob("/run/systemd/generator*/*.mount") if "SourcePath=/etc/fstab" not in host.text(path)]
    return (
        (boot.starts(unit) and any(host.exists(f"{folder}/systemd/system/{unit}") for folder in ("/etc", "/usr/lib", "/lib")))
        or boot.starts(unit.replace(".mount", ".automount"))
        or any(path.endswith(f"/{unit}") for path in generated)
        or any(other.kind == "autofs" and _is_within(point, above) for above, other in _lasting(host).items())
        or (mount.kind == "zfs" and boot.starts("zfs-mount.service"))
        or point in ("/run", "/usr")
        or any(re.search(r"\bmount\s", text) and re.search(re.escape(point) + r"/?(?![\w./-])", text) for text in boot.commands.values())
    )


def _is_another_disk(host: Host, name: str, mount: _Mount) -> bool:
    """False where that is not known. One btrfs can span several disks."""
    tag = re.fullmatch(r'(UUID|LABEL|PARTUUID|PARTLABEL)="?([^"]+)"?', name)
    device = f"/dev/disk/by-{tag.group(1).lower()}/{tag.group(2)}" if tag else name
    are_disks = all(path.startswith("/dev/") and host.exists(path) for path in (device, mount.source))
    return are_disks and mount.kind != "btrfs" and host.resolve(device) != host.resolve(mount.source)


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match.group(1), 8)), field)
