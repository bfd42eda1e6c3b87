"""The lab reaches no public registry, so its container images are assembled from the node's own files."""

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

from .binaries import binary, coredns
from .layout import BUSYBOX_IMAGE, COREDNS_IMAGE, ETCD_TAG, PAUSE_IMAGE
from .process import run
from .scenario import KUBERNETES_VERSION

_PROXY_TOOLS = ("nft", "ipset", "conntrack", "xtables-nft-multi", "modprobe")
_XTABLES_LINKS = [family + suffix for family in ("iptables", "ip6tables") for suffix in ("", "-save", "-restore")]
_PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"


def write_archives(root: Path, etcd: Path, folder: Path) -> None:
    """Writes an archive for `ctr images import` per image."""
    applets = [name for name in run("chroot", root, "busybox", "--list").split() if name != "busybox"]
    busybox = _layer({"/bin/busybox": root / "bin/busybox"}, {f"/bin/{name}": "busybox" for name in applets})
    _archive(folder / "busybox.tar", BUSYBOX_IMAGE, busybox, ["sh"])
    _archive(folder / "pause.tar", PAUSE_IMAGE, busybox, ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"])
    tools = _proxy_tools(root)
    links = {f"/usr/sbin/{name}": "xtables-nft-multi" for name in _XTABLES_LINKS}
    _archive(folder / "coredns.tar", COREDNS_IMAGE, _layer({**tools, "/usr/local/bin/coredns": coredns()}, {}), ["coredns"])
    for name in ("kube-proxy", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"):
        program, tag = (etcd, ETCD_TAG) if name == "etcd" else (binary(name), f"v{KUBERNETES_VERSION}")
        _archive(
            folder / f"{name}.tar", f"registry.k8s.io/{name}:{tag}", _layer({**tools, f"/usr/local/bin/{name}": program}, links), [name]
        )


def _proxy_tools(root: Path) -> dict[str, Path]:
    """The other programs need only the C library among these."""
    programs = [f"/usr/sbin/{name}" for name in _PROXY_TOOLS]
    programs += [f"/{path.relative_to(root)}" for path in root.glob("usr/lib/x86_64-linux-gnu/xtables/*.so")]
    libraries = re.findall(r"(/\S+) \(0x", run("chroot", root, "ldd", *programs))
    paths = sorted({*programs, *libraries, "/etc/protocols"})
    real_paths = run("chroot", root, "realpath", *paths).split()
    return {path: root / real[1:] for path, real in zip(paths, real_paths, strict=True)}


def _layer(files: dict[str, Path], links: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        for path, source in files.items():
            _add(layer, path[1:], source.read_bytes())
        for path, target in links.items():
            link = tarfile.TarInfo(path[1:])
            link.type, link.linkname = tarfile.SYMTYPE, target
            layer.addfile(link)
    return buffer.getvalue()


def _archive(path: Path, name: str, layer: bytes, command: list[str]) -> None:
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": [_PATH], "Cmd": command},
        "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]},
    }
    with tarfile.open(path, "w") as archive:
        _add(archive, "layer.tar", layer)
        _add(archive, "config.json", json.dumps(config).encode())
        _add(archive, "manifest.json", json.dumps([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]).encode())


def _add(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(content), 0o755
    archive.addfile(member, io.BytesIO(content))
