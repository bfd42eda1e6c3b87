"""Usage: python -m tools.benchmarks [scale] [kubeconfig] [hosts] [pacing] [fleet] [node] [apart] [window]

Prints each ratio beside its goal. `node` and `apart` need the lab's sandbox, and `window` one of its own with five nodes.
"""

import sys

from . import apart, fleet, hosts, kubeconfig, node, pacing, scale, window

PARTS = {
    "scale": scale,
    "kubeconfig": kubeconfig,
    "hosts": hosts,
    "pacing": pacing,
    "fleet": fleet,
    "node": node,
    "apart": apart,
    "window": window,
}

if not sys.argv[1:] or set(sys.argv[1:]) - set(PARTS):
    sys.exit(__doc__)
for name in sys.argv[1:]:
    PARTS[name].measure()
