"""The node's CNI configs. They can hold tokens, so only the plugins' types and the chains that they borrow leave the node."""

import contextlib
import json
from typing import Any, Dict, Iterator, List, Optional

from ..errors import RefitError
from ..host import Host
from ..runtimes import runtimes

_USUAL_FOLDER = "/etc/cni/net.d"


def probe(host: Host) -> Optional[List[Dict[str, Any]]]:
    """Returns the configs in the runtime's order. None stands for a mounted image that has yet to get its CNI."""
    paths = [path for path in host.listing(_folder(host)) if path.endswith((".conf", ".conflist", ".json"))]
    if not paths and not host.is_live:
        return None
    return [_describe(host, path) for path in paths]


def _folder(host: Host) -> str:
    config = None
    if host.is_live:
        with contextlib.suppress(RefitError, OSError):
            config = runtimes.client(host).configuration()
    return str(((config or {}).get("cni") or {}).get("confDir") or _USUAL_FOLDER)


def _describe(host: Host, path: str) -> Dict[str, Any]:
    """A file that cannot be read has no `plugins`."""
    try:
        plugins = list(_plugins(json.loads(host.text(path))))
    except (RefitError, OSError, ValueError, RecursionError):
        plugins = []
    chains = [plugin.get("externalSetMarkChain") for plugin in plugins if plugin["type"] == "portmap"]
    return {
        "path": path,
        "plugins": [plugin["type"] for plugin in plugins],
        "mark_chains": [chain for chain in chains if isinstance(chain, str)],
    }


def _plugins(config: Any) -> Iterator[Dict[str, Any]]:
    if isinstance(config, list):
        for item in config:
            yield from _plugins(item)
    elif isinstance(config, dict):
        if isinstance(config.get("type"), str):
            yield config
        for key in ("plugins", "delegates", "delegate"):
            yield from _plugins(config.get(key))
