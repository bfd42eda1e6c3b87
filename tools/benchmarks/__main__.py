"""Usage: python -m tools.benchmarks [scale] [kubeconfig] [hosts] [pacing] [traffic] [node] [apart]

Prints each ratio beside its goal. `node` and `apart` need the lab's sandbox.
"""

import sys

from . import apart, hosts, kubeconfig, node, pacing, scale, traffic

PARTS = {
    "scale": scale,
    "kubeconfig": kubeconfig,
    "hosts": hosts,
    "pacing": pacing,
    "traffic": traffic,
    "node": node,
    "apart": apart,
}

if not sys.argv[1:] or set(sys.argv[1:]) - set(PARTS):
    sys.exit(__doc__)
for name in sys.argv[1:]:
    PARTS[name].measure()
