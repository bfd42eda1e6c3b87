"""Moves one node between the two DaemonSets. Editing the shared ConfigMap would switch every node, unchecked, at its next restart."""

import json
from collections.abc import Callable

from ....module_utils.errors import RefitError, Refusal
from ....module_utils.waiting import wait_until_clear
from ...api import nodes, objects, workloads
from ...api.client import Api
from ...api.objects import PROXY_LABEL
from ...model.edits import Edit
from ...model.nested import Json, dig
from . import config, daemon_sets, merge
from .daemon_sets import CONFIG_MAPS, DAEMON_SETS, NO_PROXY, ORIGINAL, Installation, set_label


def switch(api: Api, node: str, mode: str, timeout: int, check_mode: bool, clean_up: Callable[[], object] | None = None) -> Json:
    """`clean_up` runs while the node has no kube-proxy."""
    installation = daemon_sets.load(api)
    if not installation:
        raise RefitError("there is no DaemonSet kube-system/kube-proxy")
    label = dig(api.get(f"/api/v1/nodes/{node}"), "metadata", "labels", PROXY_LABEL)
    wanted = None if mode == installation.mode else mode
    if label == mode == installation.mode:
        # An interrupted finalize has given the original DaemonSet this mode already.
        return {"changed": False}
    diff = f"Node {node}: label {PROXY_LABEL} {label or '(absent)'} -> {wanted or '(absent)'}\n" if label != wanted else ""
    if wanted:
        diff = _split(api, installation, wanted, timeout, check_mode) + diff
    if not check_mode and (label != wanted or wanted == NO_PROXY):
        # The two DaemonSets act independently, so the old Pod has to be gone before the new one is asked for.
        set_label(api, node, NO_PROXY)
        wait_until_clear(lambda: _proxy_still_on(api, node), timeout)
        try:
            if clean_up:
                clean_up()
        except RefitError:
            # On the way back, leftovers are better than no proxy.
            if wanted is None:
                set_label(api, node, None)
            raise
        set_label(api, node, wanted)
    return {"changed": bool(diff), "diff": {"prepared": diff}}


def add_second(api: Api, installation: Installation, mode: str) -> None:
    """Keeps the original DaemonSet off the switched nodes, and adds one for them."""
    _restrict(api, mode)
    if installation.config_map:
        data = {**installation.config_map["data"], installation.config_key: _config_for(api, installation, mode)}
        api.create(CONFIG_MAPS, {"metadata": {"name": daemon_sets.second_name(mode), "labels": {PROXY_LABEL: mode}}, "data": data})
    api.create(DAEMON_SETS, daemon_sets.second_daemon_set(api, installation, mode))


def _split(api: Api, installation: Installation, mode: str, timeout: int, check_mode: bool) -> str:
    """Each step can be repeated, and none restarts a Pod. Returns what was still to do."""
    earlier = dig(installation.split, "mode")
    if mode == NO_PROXY:
        if not check_mode:
            _restrict(api, earlier)
        return ""
    if earlier not in (None, mode):
        if any(node["labels"].get(PROXY_LABEL, NO_PROXY) != NO_PROXY for node in nodes.describe_all(api).values()):
            raise Refusal("kube_proxy.mode_unsupported", f"a switch from {installation.mode} to {earlier} is under way")
        if not check_mode:
            merge.remove_second(api, earlier, timeout)
    name = daemon_sets.second_name(mode)
    if earlier == mode and daemon_sets.is_restricted(installation.daemon_set) and api.find(f"{DAEMON_SETS}/{name}"):
        return ""
    diff = ""
    if check_mode and _needs_requests(api, installation.daemon_set):
        diff = f"DaemonSet kube-system/{ORIGINAL} gets requests, since admission refuses its Pods without them\n"
    diff += f"DaemonSet kube-system/{name} joins {ORIGINAL}, with its own config:\n"
    diff += Edit(installation.config_key, installation.config_text.encode(), _config_for(api, installation, mode).encode()).diff()
    if not check_mode:
        add_second(api, installation, mode)
    return diff


def _needs_requests(api: Api, daemon_set: Json) -> bool:
    return bool(
        daemon_sets.restricted_template(api, daemon_set)["spec"]["containers"] != daemon_set["spec"]["template"]["spec"]["containers"]
    )


def _config_for(api: Api, installation: Installation, mode: str) -> str:
    return installation.config_text_for(mode, config.needs_liberal_tcp(nodes.kernels(api)))


def _restrict(api: Api, mode: str | None) -> None:
    """Without a mode, no second DaemonSet has been asked for yet."""

    def restriction(daemon_set: Json) -> Json | None:
        if daemon_sets.is_restricted(daemon_set):
            record = json.loads(daemon_set["metadata"]["annotations"][daemon_sets.SPLIT_ANNOTATION])
            annotations = {daemon_sets.SPLIT_ANNOTATION: json.dumps({**record, "mode": mode})}
            return None if record["mode"] == mode else {"metadata": {"annotations": annotations}}
        affinity, strategy = dig(daemon_set, "spec", "template", "spec", "affinity"), daemon_sets.own_update_strategy(daemon_set)
        record = {"format": daemon_sets.FORMAT, "mode": mode, "affinity": affinity, "updateStrategy": strategy}
        # In one patch: a new template under RollingUpdate would restart every Pod.
        return {
            "metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: json.dumps(record)}},
            "spec": {
                "updateStrategy": {"type": "OnDelete", "rollingUpdate": None},
                "template": daemon_sets.restricted_template(api, daemon_set),
            },
        }

    api.modify(f"{DAEMON_SETS}/{ORIGINAL}", restriction)


def _proxy_still_on(api: Api, node: str) -> str | None:
    pods = [pod for pod in workloads.pods_on(api, node) if objects.resident_id(pod) in daemon_sets.RESIDENT_IDS]
    return f"Pod {objects.full_name(pods[0])} is still there" if pods else None
