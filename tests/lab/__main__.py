"""Usage: python -m tests.lab COMMAND

check          say whether the lab can run on this machine
run COMMAND    build what is missing, then run the command in a sandbox that ends with it
up, down       inside the sandbox: start or stop the cluster
up-kubeadm     inside the sandbox: start a cluster of one control-plane guest instead
demo           inside the sandbox: start the cluster, migrate it, and print before and after
"""

import sys

from . import cluster, demo, sandbox
from .process import LabError


def main(arguments):
    plain = {"check": sandbox.check_host, "up": cluster.up, "up-kubeadm": cluster.up_with_kubeadm, "down": cluster.down, "demo": demo.run}
    match arguments:
        case ["run", *command] if command:
            return sandbox.enter(command)
        case ["init", *command]:
            return sandbox.init(command)
        case [name] if name in plain:
            return plain[name]()
    return __doc__


try:
    sys.exit(main(sys.argv[1:]))
except LabError as error:
    sys.exit(f"lab: {error}")
except KeyboardInterrupt:
    sys.exit(130)
