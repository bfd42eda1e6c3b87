"""What else in the cluster has a stake in kube-proxy's mode."""

import contextlib

from ...api import objects
from ...api.client import Api, ApiError
from ...model.nested import Json, dig

_POD_MONITORS = "/apis/monitoring.coreos.com/v1/podmonitors"
_FELIX = "/apis/crd.projectcalico.org/v1/felixconfigurations/default"


def selects_the_old_pods(service: Json, proxy: Json | None) -> bool:
    return service["metadata"]["namespace"] == "kube-system" and _needs(dig(service, "spec", "selector", default={}), proxy)


def pod_monitors(api: Api, proxy: Json | None) -> list[str]:
    """Most clusters have no such kind, and these credentials need not be allowed to read it."""
    with contextlib.suppress(ApiError):
        monitors = api.items(_POD_MONITORS) if proxy else []
        return [
            f"PodMonitor {objects.full_name(item)}"
            for item in monitors
            if _needs(dig(item, "spec", "selector", "matchLabels", default={}), proxy)
        ]
    return []


def calico_nftables_mode(api: Api) -> str | None:
    with contextlib.suppress(ApiError):
        return str(dig(api.get(_FELIX), "spec", "nftablesMode", default="unset"))
    return None


def _needs(labels: dict[str, str], proxy: Json | None) -> bool:
    return bool(labels.items() & dig(proxy, "selector", default={}).items())
