"""Usage: python -m lab COMMAND

check          say whether the lab can run on this machine
run COMMAND    build what is missing, then run the command in a sandbox that ends with it
up, down       inside the sandbox: start or stop the cluster
demo           inside the sandbox: start the cluster, migrate it, and print before and after

REFIT_LAB_SCENARIO names the scenario whose cluster is meant. Without it, the cluster is two QEMU guests.
"""

import sys

from . import demo, sandbox, startup
from .process import LabError


def main(arguments: list[str]) -> int | str:
    plain = {"check": sandbox.check_host, "up": startup.up, "down": startup.down, "demo": demo.run}
    match arguments:
        case ["run", *command] if command:
            return sandbox.enter(command)
        case ["init", *command]:
            return sandbox.init(command)
        case [name] if name in plain:
            plain[name]()
            return 0
    return __doc__


try:
    sys.exit(main(sys.argv[1:]))
except LabError as error:
    sys.exit(f"lab: {error}")
except KeyboardInterrupt:
    sys.exit(130)
