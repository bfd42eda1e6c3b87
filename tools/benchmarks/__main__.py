"""Usage: python -m tools.benchmarks [scale] [kubeconfig] [hosts] [pacing] [traffic] [interfaces] [page] [node] [apart] [finalize] [window]

Prints each ratio beside its goal. `node`, `apart` and `finalize` need the lab's sandbox, and `window` one of its own with five nodes.
"""

import sys

from . import apart, finalize, hosts, interfaces, kubeconfig, node, pacing, page, scale, traffic, window

PARTS = {
    "scale": scale,
    "kubeconfig": kubeconfig,
    "hosts": hosts,
    "pacing": pacing,
    "traffic": traffic,
    "interfaces": interfaces,
    "page": page,
    "node": node,
    "apart": apart,
    "finalize": finalize,
}

if not sys.argv[1:] or set(sys.argv[1:]) - set(PARTS):
    sys.exit(__doc__)
for name in sys.argv[1:]:
    PARTS[name].measure()
