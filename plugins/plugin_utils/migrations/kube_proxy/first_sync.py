"""Whether a kube-proxy Pod has written its rules.

It is Ready long before that, and its metrics are on the node's loopback, so through the API only its log tells.
The end of a sync is logged from verbosity 2, which the config therefore has for as long as finalize starts Pods.
"""

import contextlib
import json
import re
from collections.abc import Callable

from ....module_utils.errors import Refusal
from ...api import objects
from ...api.client import Api
from ...api.errors import ApiError
from ...model.nested import Json, dig
from . import config
from .daemon_sets import CONFIG_MAPS, PODS, Installation

# On the ConfigMap, with the verbosity to put back.
ANNOTATION = "refit.k8s/verbosity"
_VERBOSITY = 2


def raise_verbosity(api: Api, installation: Installation) -> None:
    def patch(config_map: Json) -> Json | None:
        text = config_map["data"][installation.config_key]
        earlier = config.verbosity(text)
        if (earlier or 0) >= _VERBOSITY:
            return None
        data = {installation.config_key: config.with_verbosity(text, _VERBOSITY)}
        return {"metadata": {"annotations": {ANNOTATION: json.dumps(earlier)}}, "data": data}

    # A section that cannot be edited safely leaves the log as it is. So do flags, since putting them back would restart every Pod.
    with contextlib.suppress(Refusal):
        _modify_config_map(api, installation, patch)


def restore_verbosity(api: Api, installation: Installation) -> None:
    def patch(config_map: Json) -> Json | None:
        if not (earlier := dig(config_map, "metadata", "annotations", ANNOTATION)):
            return None
        text = config.with_verbosity(config_map["data"][installation.config_key], json.loads(earlier))
        return {"metadata": {"annotations": {ANNOTATION: None}}, "data": {installation.config_key: text}}

    _modify_config_map(api, installation, patch)


def _modify_config_map(api: Api, installation: Installation, patch: Callable[[Json], Json | None]) -> None:
    if installation.config_map:
        api.modify(f"{CONFIG_MAPS}/{installation.config_map['metadata']['name']}", patch)


def not_synced(api: Api, pod: Json, mode: str) -> str | None:
    name = f"Pod {objects.full_name(pod)}"
    if not objects.is_ready(pod):
        return f"{name} is not Ready{objects.waiting_reason(pod)}"
    try:
        log = api.text("GET", f"{PODS}/{pod['metadata']['name']}/log")
    except ApiError as error:
        return f"the log of {name} cannot be read ({error})"
    family = "IPv6" if ":" in dig(pod, "status", "hostIP", default="") else "IPv4"
    return None if shows_a_sync(log, mode, family) else f"{name} has not finished a sync"


def shows_a_sync(log: str, mode: str, family: str) -> bool:
    """Looks for a good sync of this IP family. A log that would not show one only has to show that the sync has begun."""
    other_family = "IPv4" if family == "IPv6" else "IPv6"
    failures, is_failing = 0, False
    for line in log.splitlines():
        if f'"{other_family}"' in line:
            continue
        if "Sync failed" in line:
            failures, is_failing = failures + 1, True
        elif "SyncProxyRules complete" in line:
            # A sync that fails ends with this line too.
            if not is_failing:
                return True
            is_failing = False
    if failures or _shows_ends_of_syncs(log, mode):
        return False
    return all(re.search(f"Caches are synced.*{kind} config", log) for kind in ("service", "endpoint slice"))


def _shows_ends_of_syncs(log: str, mode: str) -> bool:
    """The flags are logged from verbosity 1, and --v overrules the config. ipvs mode would need verbosity 4."""
    return mode != "ipvs" and "FLAG: --" in log and not re.search(r'FLAG: --v=\\?"1\\?"', log)
