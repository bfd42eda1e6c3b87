"""What containerd's next start would run, and what the node had before refit upgraded it."""

import io
import json
import posixpath
from typing import Any, Dict, Optional

from .. import journal, launch, path_state, versions
from ..host import SEARCH_PATH, Host
from ..runtimes.containerd import UNIT
from ..units import Service
from . import daemon, unit

_DEFAULTS = journal.FOLDER + "/containerd-defaults.json"
_FORMAT = 1


def program(host: Host) -> Optional[Dict[str, Any]]:
    """Its `version` is empty where it does not run. None where no unit says which it is."""
    service = Service(host, UNIT)
    is_by_env = daemon.split_env(service.exec_start())[0]
    path = daemon.started_by(service) if is_by_env else "".join(launch.find(host, UNIT).words[:1])
    if not path:
        return None
    if "/" not in path:
        path = next((f"{folder}/{path}" for folder in SEARCH_PATH.split(":") if host.exists(f"{folder}/{path}")), path)
    naming = [name for name in service.files() if "ExecStart=" in host.text(name)]
    return {
        "path": path,
        "version": daemon.version_of(host, path),
        "named_in": naming[-1] if naming else None,
        "has_drop_in": host.exists(unit.DROP_IN),
    }


def note_defaults(host: Host, configuration: Dict[str, Any]) -> None:
    """Notes what 1.x uses and 2.x has other defaults for. Once a config is put back, nothing else says what was pinned in it."""
    cni = configuration.get("cni") or {}
    note = {"format": _FORMAT, "sandbox_image": configuration.get("sandboxImage"), "cni_bin_dir": cni.get("binDir")}
    with journal.writing(host):
        path_state.put(host.locate(_DEFAULTS), {"type": "file", "mode": 0o600}, io.BytesIO(json.dumps(note).encode()))


def upgrade(host: Host, config_path: str) -> Optional[Dict[str, Any]]:
    """What is known of refit's upgrade of this node. None where there was none, or it has been rolled back."""
    log = journal.Journal(host)
    entries = [entry for entry in log.entries if entry["migration"] == "containerd"]
    if not any(map(_is_install, entries)) and "containerd" not in log.summary()["pruned"]:
        return None
    config = host.resolve(config_path)
    # The cgroup migration may have edited the file first.
    writes = [entry for entry in log.entries if entry.get("path") == config]
    return {
        "defaults": _noted_defaults(host),
        "is_config_put_back": any(path_state.is_as(host.locate(config), entry["before"]) for entry in writes[:1]),
    }


def _is_install(entry: journal.Entry) -> bool:
    if entry["kind"] == "path":
        return bool(posixpath.basename(entry["path"]) == "containerd" and entry["after"]["type"] == "file")
    # A repair after `finalize` may leave no other entry.
    return bool(entry["kind"] == "packages" or (entry.get("origin") and not versions.older(entry["origin"], "2")))


def _noted_defaults(host: Host) -> Optional[Dict[str, Any]]:
    try:
        note = json.loads(host.text(_DEFAULTS))
        return {key: note[key] for key in ("sandbox_image", "cni_bin_dir")} if note["format"] == _FORMAT else None
    except (ValueError, KeyError, TypeError):
        return None
