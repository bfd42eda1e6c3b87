"""Which images the node could pull before containerd changed, and whether it still can."""

import contextlib
import fnmatch
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Dict, List, Optional

from .. import baselines, cri, shapes
from ..errors import RefitError
from ..host import Host
from ..probes import kubelet
from ..runtimes import runtimes
from ..runtimes.containerd import UNIT
from ..waiting import wait_until_clear

_NAME = "pull"
_RECORD = shapes.record({"images": shapes.list_of(shapes.TEXT)})
_MOST_REGISTRIES = 8
_TRIES_OF_A_REGISTRY = 3
_BASELINE_SECONDS = 20
_PULL_SECONDS = 120
FAILED = "containerd.pull_failed"
NONE_PROVEN = "No pull was proven, since none worked before the change without a Pod's own credentials, or all are waived."
_STILL_FAILING = "An image cannot be pulled with the old containerd either, so its registry may be at fault."


def take(host: Host) -> Dict[str, Any]:
    """Keeps one image of each registry that the node has pulled from. It asks by digest, so no tag moves and no layer is downloaded."""
    by_registry: Dict[str, List[str]] = {}
    # An undo may start from a daemon that serves nothing.
    with contextlib.suppress(RefitError):
        for image in runtimes.image_client(host).pulled_images():
            by_registry.setdefault(image.partition("/")[0], []).append(image)
    with ThreadPoolExecutor(_MOST_REGISTRIES) as pool:
        found = pool.map(partial(_first_that_pulls, host), list(by_registry.values())[:_MOST_REGISTRIES])
        baselines.save(host, _NAME, {"images": [image for image in found if image]})
    return {}


def compare(host: Host, timeout: int, is_restore: bool, waived: List[str]) -> Dict[str, Any]:
    """`waived` are patterns of registries. A restored node has its old files and programs, so a pull that fails there is only noted."""
    images = baselines.load(host, _NAME, _RECORD).get("images", [])
    left = [image for image in images if not any(fnmatch.fnmatch(image.partition("/")[0], pattern.lower()) for pattern in waived)]
    if not left:
        return {"notes": [NONE_PROVEN]}

    def obstacle() -> Optional[str]:
        left[:] = [image for image in left if not _pulls(host, image, _PULL_SECONDS)]
        return f"containerd cannot pull {', '.join(left)}, which it could before; see `journalctl -u {UNIT}`" if left else None

    if is_restore:
        return {"notes": [_STILL_FAILING] if obstacle() else []}
    wait_until_clear(obstacle, timeout, interval=10, finding=FAILED)
    return {}


def _first_that_pulls(host: Host, images: List[str]) -> Optional[str]:
    deadline = time.monotonic() + _BASELINE_SECONDS
    for image in images[:_TRIES_OF_A_REGISTRY]:
        if time.monotonic() < deadline and _pulls(host, image, _BASELINE_SECONDS):
            return image
    return None


def _pulls(host: Host, image: str, timeout: int) -> bool:
    try:
        runtimes.image_client(host).pull(image, _kubelets_login(host, image), timeout)
    except RefitError:
        return False
    return True


def _kubelets_login(host: Host, image: str) -> cri.Login:
    """Returns what the kubelet's own file holds for this image's registry."""
    path = next(filter(host.exists, kubelet.credential_files(host)), None)
    with contextlib.suppress(ValueError, AttributeError):
        config = json.loads(host.text(path)) if path else {}
        for key, entry in sorted(config.get("auths", config).items(), reverse=True):
            prefix = re.sub(r"^https?://|/v[12]/?$|/$", "", key).replace("index.docker.io", "docker.io")
            if image.startswith((f"{prefix}/", f"{prefix}@")):
                return cri.Login(*(str(entry.get(name) or "") for name in cri.Login._fields))
    return cri.ANONYMOUS
