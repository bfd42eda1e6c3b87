"""Usage: python -m tests.lab COMMAND

check          say whether the lab can run on this machine
run COMMAND    build what is missing, then run the command in a sandbox that ends with it
up, down       inside the sandbox: start or stop the cluster
status         inside the sandbox: print what each node runs
"""

import sys

from . import cluster, sandbox, status
from .process import LabError


def main(arguments):
    plain = {"check": sandbox.check_host, "up": cluster.up, "down": cluster.down, "status": status.show}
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
