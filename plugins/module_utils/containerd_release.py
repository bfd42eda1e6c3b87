"""An upstream containerd tarball on the node: unpacked aside first, then switched to."""

import json
import os
import posixpath
import re
import shutil
from typing import Any, Dict, Optional

from . import changes, cri, path_state, versions
from .errors import RefitError, Refusal
from .host import Host
from .probes import system
from .units import Service

# On the filesystem of the final place, which /var may not be, and /var may be noexec.
STAGING = "/usr/local/lib/refit"
_INSTALL_FOLDER = "/usr/local/bin"
_DAEMON = _INSTALL_FOLDER + "/containerd"
_SHIM = "containerd-shim-runc-v2"
_PROGRAMS = ("containerd", _SHIM, "ctr")
_DROP_IN = "/etc/systemd/system/containerd.service.d/zz-refit.conf"
_HASHES = "sha256.json"


def staged_hashes(host: Host, version: str) -> Optional[Dict[str, str]]:
    """None unless staging finished and its programs are still what they were."""
    recorded = host.read(f"{_folder(version)}/{_HASHES}")
    found = {name: path_state.capture(host.locate(f"{_folder(version)}/{name}")).get("sha256", "") for name in _PROGRAMS}
    return found if recorded == json.dumps(found, sort_keys=True).encode() else None


def stage(host: Host, version: str, archive: str, sha256: str) -> Dict[str, str]:
    import tarfile  # Only this step needs it, and every module run pays for an import.

    if path_state.capture(archive).get("sha256") != sha256:
        raise RefitError("the containerd tarball was damaged on its way to the node")
    remove_staged(host)
    folder = host.locate(_folder(version))
    try:
        os.makedirs(folder, 0o755)
        with tarfile.open(archive, "r|*") as tarball:
            for member in tarball:
                name = re.sub(r"^(\./)?bin/", "", member.name)
                if member.isfile() and name in _PROGRAMS:
                    path_state.put(f"{folder}/{name}", {"type": "file", "mode": 0o755}, tarball.extractfile(member))  # type: ignore[arg-type]
        _prove(host, version, folder)
        hashes = {name: path_state.capture(f"{folder}/{name}")["sha256"] for name in _PROGRAMS}
        with open(f"{folder}/{_HASHES}", "w") as record:
            json.dump(hashes, record, sort_keys=True)
        return hashes
    except (OSError, EOFError, tarfile.TarError, RefitError) as error:
        remove_staged(host)
        raise RefitError(f"containerd {version} could not be staged in {folder}: {error}") from None


def remove_staged(host: Host) -> None:
    shutil.rmtree(host.locate(STAGING), ignore_errors=True)


def ensure(host: Host, options: Dict[str, Any], check_mode: bool) -> Dict[str, Any]:
    """Returns `needs_archive` where the controller has to send the tarball and call again."""
    version, installing = options["version"], options["state"] == "installed"
    running = cri.version() if cri.is_serving() else None
    if running and versions.parse(running) > versions.parse(version):
        return {"changed": False, "restart_required": False}
    drop_in = unit_drop_in(host)
    if not drop_in and _is_version(host.output(_DAEMON, "--version"), version) and running == version:
        return {"changed": False, "restart_required": False}
    hashes = stage(host, version, options["archive"], options["sha256"]) if options["archive"] else staged_hashes(host, version)
    result = {
        "changed": bool(options["archive"]) or not hashes,
        "needs_archive": not hashes,
        "restart_required": installing and running != version,
    }
    if not hashes:
        result.update(architecture=os.uname().machine, glibc=system.glibc_version())
    if installing:
        # A package's own programs stay in /usr/bin, so its updates cannot mix versions.
        planned = [
            {"path": f"{_INSTALL_FOLDER}/{name}", "source": f"{_folder(version)}/{name}", "sha256": (hashes or {}).get(name)}
            for name in _PROGRAMS
        ]
        planned += [changes.file_change(_DROP_IN, drop_in.encode())] if drop_in else []
        applied = changes.apply(host, options["run"], "containerd", planned, check_mode or not hashes, origin=running)
        result.update(applied, changed=result["changed"] or applied["changed"], drop_in={"path": _DROP_IN, "text": drop_in})
    return result


def unit_drop_in(host: Host) -> str:
    service = Service(host, "containerd")
    program, _space, arguments = service.exec_start().partition(" ")
    if not re.fullmatch(r"(/\S*/)?containerd", program):
        raise Refusal("containerd.unit_unsupported", f"containerd.service starts {program or 'nothing'}, not containerd itself")
    search_path = service.environment().get("PATH", _INSTALL_FOLDER).split(":")
    first_with_shim = next(
        (folder for folder in search_path if folder == _INSTALL_FOLDER or host.exists(f"{folder}/{_SHIM}")), _INSTALL_FOLDER
    )
    if first_with_shim != _INSTALL_FOLDER:
        raise Refusal("containerd.unit_unsupported", f"the PATH of containerd.service finds the old shim in {first_with_shim} first")
    if program == _DAEMON:
        return ""
    for path in service.drop_ins:
        if posixpath.basename(path) >= posixpath.basename(_DROP_IN) and "ExecStart" in host.text(path):
            raise Refusal("containerd.unit_unsupported", f"{path} would override the ExecStart in {_DROP_IN}")
    return f"# Written by refit.k8s.\n[Service]\nExecStart=\nExecStart={_DAEMON} {arguments}".rstrip() + "\n"


def package_version(host: Host) -> Optional[str]:
    """Of the program that the unit would start without refit's drop-in. None where there is no drop-in, and empty where it does not run."""
    if not host.is_live or not host.exists(_DROP_IN):
        return None
    programs = Service(host, "containerd", without=_DROP_IN).command()[:1]
    answer = "".join(host.output(program, "--version") for program in programs if program.startswith("/"))
    # A bare name is looked up in a PATH where the new program comes first.
    return versions.plain("".join(re.findall(r" v?(\d+\.\d+\.\d+)", answer)[:1])) if programs[:1] != ["containerd"] else None


def _prove(host: Host, version: str, folder: str) -> None:
    missing = [name for name in _PROGRAMS if not os.path.exists(f"{folder}/{name}")]
    if missing:
        raise RefitError(f"the tarball has no bin/{missing[0]}")
    answer = host.run(f"{folder}/containerd", "--version").strip()
    if not _is_version(answer, version):
        raise RefitError(f"the tarball holds another version: {answer}")


def _is_version(answer: str, version: str) -> bool:
    return bool(re.search(rf" v?{re.escape(version)}(?![\d.])", answer))


def _folder(version: str) -> str:
    return f"{STAGING}/containerd-{version}"
