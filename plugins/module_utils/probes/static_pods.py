"""What only the node can tell about its static Pods. None of it is secret."""

import json
import os
import re
from typing import Any, Dict, List, Optional

from .. import image_shell, path_state, sandboxes, selinux
from ..errors import RefitError
from ..host import MAX_FILE_BYTES, Host
from ..journal import Journal
from . import kubelet

# Apart from the journal, so that pruning backups cannot break a Pod.
FOLDER = "/var/lib/refit-static-pods"
RECORDS = FOLDER + "/_records"


def probe(host: Host, kubelet_facts: Dict[str, Any], listed: List[str]) -> Dict[str, Any]:
    socket_path = kubelet.runtime_socket(host, kubelet_facts)
    written = {entry.get("path") for entry in Journal(host).entries if entry["migration"] == "static_pods"}
    oversized = [path for path in listed if host.exists(path) and os.path.getsize(host.locate(path)) > MAX_FILE_BYTES]
    images = _images_with_secret_variables(host, [path for path in listed if path not in oversized]) if host.is_live else []
    credentials = kubelet.credential_files(host)
    settings = [host.resolve(path) for path in kubelet.settings_files(kubelet_facts)]
    return {
        "sandboxes": _sandboxes(socket_path) if host.is_live and listed else None,
        "shells": {image: image_shell.has_shell(socket_path, image) for image in images},
        "rewritten": [path for path in listed if host.resolve(path) in written],
        "oversized": oversized,
        "records": {path: _altered_copies(host, path) for path in host.listing(RECORDS, ".json")},
        "credentials": {"target": credentials[0], "in_use": next(filter(host.exists, credentials), None)},
        "kubelet_files": settings + [host.resolve(credentials[0])],
        "removed_override": bool(written & set(settings)),
        "selinux": selinux.describe(host),
    }


def files(facts: Dict[str, Any]) -> List[str]:
    """Those that the controller needs besides the manifests."""
    return list(facts["records"]) + [path for path in [facts["credentials"]["in_use"]] if path]


def _sandboxes(socket_path: str) -> Optional[List[sandboxes.Sandbox]]:
    try:
        return sandboxes.of_static_pods(socket_path)
    except RefitError:
        return None


def _images_with_secret_variables(host: Host, manifests: List[str]) -> List[str]:
    """A guess, since the node parses no YAML. An image that it misses counts as not seen."""
    texts = [text for text in map(host.text, manifests) if re.search(r"secret(Key)?Ref", text)]
    return sorted({image for text in texts for image in re.findall(r"(?m)^[^#\n]*?\bimage[\"']?\s*:\s*[\"']?([\w./:@-]+)", text)})


def _altered_copies(host: Host, record: str) -> List[str]:
    try:
        expected = dict(json.loads(host.text(record))["files"])
        found = {path: path_state.capture(host.locate(path, follow=False)) for path in expected}
        return sorted(path for path, state in expected.items() if any(found[path].get(key) != state[key] for key in state))
    except (ValueError, KeyError, TypeError, RecursionError):
        # The controller reads the record too, and names what is wrong with it.
        return []
