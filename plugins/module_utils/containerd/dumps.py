"""The node's half of the proof: what each binary makes of its config. The dumps hold passwords."""

import base64
import tempfile
from typing import Any, Dict, List

from ..errors import RefitError
from ..host import Host
from ..runtimes import runtimes
from ..runtimes.containerd import UNIT
from . import daemon, release, staging


def note_proof(host: Host, digest: str) -> Dict[str, Any]:
    """Remembers that the config with this digest has passed."""
    is_new = staging.note(host, staging.PROOF) != digest
    staging.write_note(host, staging.PROOF, digest)
    return {"changed": is_new}


def take(host: Host, version: str, source: str, files: List[str], image: str) -> Dict[str, Any]:
    """Returns the dumps of the running config and of the new `files`, and pulls the pause `image` if it is missing."""
    old, config = daemon.program(host), daemon.config_path(host)
    new = staging.folder_of(release.staged_name(version, source)) + "/containerd"
    dumps = {"old_defaults": host.run(old, "config", "default")}
    dumps["old"] = host.run(old, "--config", config, "config", "dump") if host.exists(config) else dumps["old_defaults"]
    with tempfile.TemporaryDirectory(prefix="refit-") as folder:
        for index, content in enumerate(files):
            with open(f"{folder}/{index}.toml", "wb") as candidate:
                candidate.write(base64.b64decode(content))
        dumps["new"] = host.run(new, "--config", f"{folder}/0.toml", "config", "dump")
    encoded = {name: base64.b64encode(dump.encode()).decode() for name, dump in dumps.items()}
    return {"changed": _have_image(host, image), "dumps": encoded}


def _have_image(host: Host, image: str) -> bool:
    runtime = runtimes.client(host)
    if runtime.has_image(image):
        return False
    try:
        runtime.pull(image)
    except RefitError:
        raise RefitError(f"the pause image {image} is not on the node and cannot be pulled; see `journalctl -u {UNIT}`") from None
    return True
