"""Whether the node is an etcd member, and how its cluster is."""

from typing import Any, Dict, Optional

from ..errors import RefitError
from ..etcd import Etcd
from ..host import Host


def probe(host: Host) -> Optional[Dict[str, Any]]:
    try:
        member = Etcd.on_this_node(host) if host.is_live else None
        if member:
            return member.health()
    except RefitError as error:
        return {"errors": [str(error)]}
    configured = host.exists("/etc/kubernetes/manifests/etcd.yaml") or host.exists(
        "/etc/systemd/system/multi-user.target.wants/etcd.service"
    )
    return {"errors": ["the member on this node is not running"]} if configured else None
