"""The host's addresses and routes, without those of Pods, Services and the Pod network."""

import re
from typing import Optional

from ..host import Host
from .row import Values

_OF_THE_CLUSTER = re.compile(
    r"(veth|cali|lxc|cilium|cni|flannel|kube-|tunl|vxlan[.-]|wireguard\.cali|wg-v6\.cali|weave|antrea|ovn|genev_sys|nodelocaldns|eni|azv|gke|docker).*"
)
# Routers and routing daemons bring these back in their own time.
_LEARNED = re.compile(r"\bproto (bird|bgp|zebra|ra|80|17)\b|^(fe80|ff00|multicast)")


def addresses(host: Host) -> Optional[Values]:
    """A device may get another name, so only the address counts."""
    listed = host.output("ip", "-o", "address", "show")
    rows = re.findall(r"(?m)^\d+: (\S+)\s+inet6? (\S+)(.*)", listed)
    lasting = [(device, address) for device, address, rest in rows if not re.search(r"\b(scope link|temporary)\b", rest)]
    return {address: "there" for device, address in lasting if not _OF_THE_CLUSTER.fullmatch(device)} if listed else None


def routes(host: Host) -> Optional[Values]:
    """Of the main table, each with its gateways."""
    listed = host.output("ip", "-o", "-4", "route", "show") + host.output("ip", "-o", "-6", "route", "show").replace("default", "::/0")
    found: Values = {}
    for line in listed.splitlines():
        devices = re.findall(r"\bdev (\S+)", line)
        if devices and not _LEARNED.search(line) and not any(map(_OF_THE_CLUSTER.fullmatch, devices)):
            destination = re.sub(r"^(unreachable|blackhole|prohibit|throw) ", "", line).split()[0]
            found.setdefault(destination, " ".join(re.findall(r"\bvia \S+", line)) or "direct")
    return found if listed else None
