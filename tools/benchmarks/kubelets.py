"""The kubelets of many image nodes. They act on events, as real ones do. Polling would make each slower the more there are."""

import contextlib
import itertools
import subprocess
import threading
from collections.abc import Iterator

from lab import binaries
from tests.integration.cluster import repeating
from tests.rolls import Site

_HEARTBEAT_SECONDS = 20
_NODE_OF = {"pods": "{.spec.nodeName}", "nodes": "{.metadata.name}"}


@contextlib.contextmanager
def of(site: Site) -> Iterator[None]:
    nodes = {node.name: node for node in site.nodes}
    changed, in_turn = set(nodes), itertools.cycle(site.nodes)

    def sync() -> None:
        while changed:
            nodes[changed.pop()].sync()

    def beat() -> None:
        if (node := next(in_turn)).running["kubelet"]:
            node.renew_lease()

    with contextlib.ExitStack() as stack:
        for kind in _NODE_OF:
            stack.enter_context(_watching(site, kind, changed))
        stack.enter_context(repeating(sync, interval=0.05))
        stack.enter_context(repeating(beat, interval=_HEARTBEAT_SECONDS / len(nodes)))
        yield


@contextlib.contextmanager
def _watching(site: Site, kind: str, changed: set[str]) -> Iterator[None]:
    """Adds the Node's name to `changed` for each change of an object of this kind."""
    options = [
        "--all-namespaces",
        "--watch",
        f"--kubeconfig={site.variables['kubeconfig']}",
        f'--output=jsonpath={_NODE_OF[kind]}{{"\\n"}}',
    ]
    with subprocess.Popen([binaries.binary("kubectl"), "get", kind, *options], stdout=subprocess.PIPE, text=True) as watch:

        def follow() -> None:
            for line in watch.stdout or ():
                changed.update(line.split())

        follower = threading.Thread(target=follow)
        follower.start()
        try:
            yield
        finally:
            watch.kill()
            follower.join()
