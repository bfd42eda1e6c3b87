"""Usage: python -m tools.benchmarks [scale] [kubeconfig] [hosts] [pacing] [fleet] [interfaces] [page] [node] [apart] [finalize]

Prints each ratio beside its goal. `node`, `apart` and `finalize` need the lab's sandbox.
"""

import sys

from . import apart, finalize, fleet, hosts, interfaces, kubeconfig, node, pacing, page, scale

PARTS = {
    "scale": scale,
    "kubeconfig": kubeconfig,
    "hosts": hosts,
    "pacing": pacing,
    "fleet": fleet,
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
