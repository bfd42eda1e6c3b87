"""What a distribution's back end has to say."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ..host import Host
from ..launch import Launch
from ..units import Service, flag


class Containerd(NamedTuple):
    """The containerd that a distribution brings."""

    unit: str
    socket: str
    config: str
    # Where it is a child of the kubelet's unit, and ends with that: the command that starts it alone, and the folders of its programs.
    command: Sequence[str] = ()
    folders: Sequence[str] = ()


class Distribution:
    NAME = ""
    LABEL = ""
    # Patterns for the name of the unit that runs the kubelet.
    UNITS: Sequence[str] = ()
    # What stands for it in refit's tests, where it has not run itself.
    TRIED_ON: Optional[str] = None
    # Whether it sets up the kubelet, so that refit edits no driver. It then either sets systemd, or keeps cgroupfs on v2 too.
    SETS_DRIVER = True
    KEEPS_CGROUPFS = False
    CONVERTS_STATIC_PODS = False
    # Whether the kubelet's staticPodURL is the distribution's own.
    OWNS_STATIC_POD_URL = False
    # Where the operator sets kube-proxy's mode, if refit does not.
    PROXY_SETTING: Optional[str] = None
    # The first release of each line that has it. Later lines have it from their start.
    CONTAINERD_2: Sequence[str] = ()
    NFTABLES: Sequence[str] = ()
    IS_NFTABLES_EXPERIMENTAL = False
    # The control plane's store, if refit cannot ask it for its quorum.
    UNKNOWN_STORE: Optional[str] = None

    def __init__(self, host: Host, unit: str) -> None:
        self.host = host
        self.unit = unit

    def service(self) -> Service:
        return Service(self.host, self.unit)

    def kubelet(self) -> Launch:
        """The program, and the flags that the operator gives the kubelet."""
        raise NotImplementedError

    def kubelet_defaults(self) -> List[str]:
        """The flags that the distribution itself puts before those. They go with its releases, so no upgrade check looks at them."""
        return []

    def kubelet_configs(self, command: List[str]) -> List[str]:
        """The files that the kubelet's next start merges, in order."""
        main, folder = flag(command, "--config"), flag(command, "--config-dir")
        return ([main] if main else []) + (self.host.walk(folder, ".conf") if folder else [])

    def kubelet_argument_files(self) -> List[str]:
        """The YAML files that list flags of the kubelet, and that refit may edit."""
        return []

    def containerd(self) -> Optional[Containerd]:
        """None where the runtime has units of its own."""
        return None

    def stale_containerd_files(self) -> List[str]:
        """A sentence for each file of the operator's that stands in the way of the release with containerd 2."""
        return []

    def data_folders(self) -> List[str]:
        return []

    def is_server(self) -> bool:
        """Whether the unit runs the control plane too."""
        return False

    def has_etcd(self) -> bool:
        """Whether the node is set up to run a member."""
        return False

    def etcd_config(self) -> Optional[str]:
        """The member's config file, where no process names it."""
        return None

    def proxy(self) -> Optional[Dict[str, Any]]:
        """Describes a kube-proxy that the unit starts: its `flags`, and what `proxy/own_installation.py` passes on."""
        return None
