"""Usage: python -m tools.benchmarks [scale] [hosts] [node]

Prints each ratio beside its goal. `node` needs the lab's sandbox.
"""

import sys

from . import hosts, node, scale

PARTS = {"scale": scale, "hosts": hosts, "node": node}

if not sys.argv[1:] or set(sys.argv[1:]) - set(PARTS):
    sys.exit(__doc__)
for name in sys.argv[1:]:
    PARTS[name].measure()
