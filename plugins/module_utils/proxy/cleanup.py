"""Removes what ipvs mode or iptables mode has left in the kernel. `kube-proxy --cleanup` would delete others' virtual servers too."""

import contextlib
import re
from typing import Any, Dict, List

from ..errors import RefitError
from ..host import Host
from ..waiting import wait_until_clear
from . import ipvs

# KUBE-FIREWALL is the kubelet's too, and a CNI's rules may use KUBE-MARK-MASQ.
_OWN_CHAIN = re.compile(
    r"KUBE-(SERVICES|EXTERNAL-SERVICES|POSTROUTING|FORWARD|NODE-PORT|NODEPORTS|LOAD-BALANCER|SOURCE-RANGES-FIREWALL"
    r"|PROXY-(FIREWALL|CANARY)|IPVS-(OUT-)?FILTER|(SVC|SVL|SEP|EXT|FW|XLB)-[A-Z2-7]{16})"
)
_IPSETS = (
    "LOOP-BACK CLUSTER-IP EXTERNAL-IP EXTERNAL-IP-LOCAL LOAD-BALANCER LOAD-BALANCER-LOCAL LOAD-BALANCER-FW LOAD-BALANCER-SOURCE-IP "
    "LOAD-BALANCER-SOURCE-CIDR NODE-PORT-TCP NODE-PORT-LOCAL-TCP NODE-PORT-UDP NODE-PORT-LOCAL-UDP NODE-PORT-SCTP-HASH "
    "NODE-PORT-LOCAL-SCTP-HASH HEALTH-CHECK-NODE-PORT IPVS-IPS"
).split()
_RELEASE_SECONDS = 10


def clean_up(host: Host, node_ports: List[int], timeout: int) -> Dict[str, Any]:
    """Any mode removes nftables mode's tables when it starts."""
    wait_until_clear(lambda: "a kube-proxy still runs on the node" if host.processes("kube-proxy") else None, timeout)
    for program, script in removal_scripts(host).items():
        host.run(f"{program}-restore", "--noflush", "--wait", feed=script)
    # The interface goes last, since only its addresses tell kube-proxy's virtual servers from others.
    for server in _own_servers(host, node_ports):
        ipvs.delete_virtual_server(server)
    if host.exists("/sys/module/ip_set"):
        names = [f"KUBE-{family}{name}" for name in _IPSETS for family in ("", "6-")]
        # The kernel lets go of a deleted rule's set a moment later. One that someone else's rule uses stays.
        with contextlib.suppress(RefitError):
            wait_until_clear(lambda: ", ".join(name for name in names if not ipvs.destroy_ipset(name)) or None, _RELEASE_SECONDS)
    left = _own_servers(host, node_ports)
    if left:
        raise RefitError(f"the virtual server {left[0]['address']}:{left[0]['port']} is still there after the clean-up")
    if ipvs.has_interface(host):
        host.run("ip", "link", "delete", ipvs.INTERFACE)
    return {"changed": True}


def removal_scripts(host: Host) -> Dict[str, str]:
    scripts = {program: removal_script(host.run(f"{program}-save")) for program in iptables_programs(host)}
    return {program: script for program, script in scripts.items() if script}


def removal_script(saved: str) -> str:
    """For iptables-restore, from the output of iptables-save."""
    script = []
    for table, body in re.findall(r"(?ms)^\*(\w+)\n(.*?)^COMMIT", saved):
        own = [name for name in re.findall(r"(?m)^:(\S+)", body) if _OWN_CHAIN.fullmatch(name)]
        rules = re.findall(r"(?m)^-A ((\S+) (?:.* )?-[jg] (\S+))$", body)
        jumps = [f"-D {rule}" for rule, chain, target in rules if _OWN_CHAIN.fullmatch(target) and not _OWN_CHAIN.fullmatch(chain)]
        # Declaring a chain empties it.
        script += [f"*{table}", *(f":{name} - [0:0]" for name in own), *jumps, *(f"-X {name}" for name in own), "COMMIT"] * bool(own)
    return "".join(f"{line}\n" for line in script)


def _own_servers(host: Host, node_ports: List[int]) -> List[Dict[str, Any]]:
    addresses = ipvs.service_addresses(host)
    return [server for server in ipvs.virtual_servers(host) if server["address"] in addresses or ipvs.is_node_port(server, node_ports)]


def iptables_programs(host: Host) -> List[str]:
    """kube-proxy's image chooses its own back end. Asking the legacy one where it is unused would load it."""
    programs = []
    for family, tables in (("iptables", "ip_tables_names"), ("ip6tables", "ip6_tables_names")):
        both = [f"{family}-nft"] + [f"{family}-legacy"] * bool(host.text(f"/proc/self/net/{tables}"))
        programs += [name for name in both if host.has_program(f"{name}-save")] or [family] * host.has_program(f"{family}-save")
    return programs
