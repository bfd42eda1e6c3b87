"""Waits until Calico's Felix has followed kube-proxy. calico-node can be Ready from before the restart with which it does."""

from typing import Any, Dict, Optional

from ..host import Host
from ..waiting import wait_until_clear
from .cleanup import iptables_programs


def wait_until_followed(host: Host, mode: str, timeout: int) -> Dict[str, Any]:
    def obstacle() -> Optional[str]:
        saved = "".join(host.run(f"{program}-save") for program in iptables_programs(host))
        return lag(mode, host.output("nft", "list", "tables"), saved)

    wait_until_clear(obstacle, timeout, interval=3)
    return {}


def lag(mode: str, tables: str, saved: str) -> Optional[str]:
    """Says what Felix has yet to do, by the output of `nft list tables` and of iptables-save. Without nft, its chains alone tell."""
    in_nftables, in_iptables = "table ip calico" in tables.splitlines(), "\n:cali-" in saved
    if mode == "nftables":
        if tables and not in_nftables:
            return "Felix has not made its nftables table"
        return "Felix has not removed its chains" if in_iptables else None
    if not in_iptables:
        return "Felix has not made its iptables chains"
    return "Felix has not removed its table" if in_nftables else None
