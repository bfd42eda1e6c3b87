"""Where the lab keeps things, and who has which address."""

import os
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).parent
CACHE = Path(os.environ.get("REFIT_CACHE") or Path.home() / ".cache" / "refit-k8s")

PAUSE_IMAGE = "registry.k8s.io/pause:3.6"
# kubeadm chooses etcd's flags by this tag.
ETCD_TAG = "3.5.16-0"
COREDNS_IMAGE = "lab.example/coredns:1"
BUSYBOX_IMAGE = "lab.example/busybox:1"

# Documentation and benchmark ranges, inside a network namespace with no uplink.
GATEWAY = "192.0.2.1"
POD_RANGE = "198.18.0.0/16"
SERVICE_RANGE = "198.19.0.0/16"
WEB_NODE_PORT = 30080

# The disk image has a network configuration for each of this many machines.
MOST_MACHINES = 9
# Where a disk's one partition starts, in bytes.
PARTITION_OFFSET = 1 << 20


@dataclass(frozen=True)
class Machine:
    """A guest. Its inventory name differs from its Node name, as it does on many real clusters."""

    number: int
    kind: str = "qemu"
    zone: str = ""
    is_control_plane: bool = False

    @property
    def host(self) -> str:
        return f"vm{self.number}"

    @property
    def node(self) -> str:
        return f"worker-{self.number}"

    @property
    def address(self) -> str:
        return f"192.0.2.{10 + self.number}"

    @property
    def pod_range(self) -> str:
        return f"198.18.{self.number}.0/24"

    @property
    def mac(self) -> str:
        return f"52:54:00:00:00:{self.number:02x}"

    @property
    def megabytes(self) -> int:
        return 3072 if self.is_control_plane else 1536


def state_dir() -> Path:
    """Returns the running lab's folder: disks, logs, kubeconfig and inventory."""
    if "REFIT_LAB" not in os.environ:
        raise SystemExit("lab: no lab is running here. Start one with `make lab`.")
    return Path(os.environ["REFIT_LAB"])
