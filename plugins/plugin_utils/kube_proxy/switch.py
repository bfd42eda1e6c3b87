"""Moves one node between the two DaemonSets. Editing the shared ConfigMap would switch every node, unchecked, at its next restart."""

import json

from ...module_utils import versions
from ...module_utils.errors import RefitError, Refusal
from ...module_utils.waiting import wait_until_clear
from ..api import facts, objects, workloads
from ..api.client import Api
from ..api.objects import PROXY_LABEL
from ..edits import Edit
from ..nested import Json, dig
from ..releases import NFTABLES
from . import config, daemon_sets
from .daemon_sets import CONFIG_MAPS, DAEMON_SETS, ORIGINAL, Installation

NO_PROXY = "none"


def switch(api: Api, node: str, mode: str, timeout: int, check_mode: bool) -> Json:
    installation = daemon_sets.load(api)
    if not installation:
        raise RefitError("there is no DaemonSet kube-system/kube-proxy")
    label = dig(api.get(f"/api/v1/nodes/{node}"), "metadata", "labels", PROXY_LABEL)
    if mode == installation.mode and not installation.split:
        return {"changed": False}
    if installation.mode != "ipvs" or mode not in ("ipvs", "nftables", NO_PROXY):
        raise Refusal("kube_proxy.mode_unsupported", f"this release cannot switch from {installation.mode} to {mode}")
    wanted = None if mode == "ipvs" else mode
    diff = f"Node {node}: label {PROXY_LABEL} {label or '(absent)'} -> {wanted or '(absent)'}\n" * (label != wanted)
    if wanted:
        diff = _split(api, installation, "nftables", check_mode) + diff
    if not check_mode:
        if label != wanted:
            # The two DaemonSets act independently, so the old Pod has to be gone before the new one is asked for.
            set_label(api, node, NO_PROXY)
        if label != wanted or wanted == NO_PROXY:
            wait_until_clear(lambda: _proxy_still_on(api, node), timeout)
        set_label(api, node, wanted)
    return {"changed": bool(diff), "diff": {"prepared": diff}}


def set_label(api: Api, node: str, value: str | None) -> None:
    patch = {"metadata": {"labels": {PROXY_LABEL: value}}}
    api.modify(f"/api/v1/nodes/{node}", lambda current: None if dig(current, "metadata", "labels", PROXY_LABEL) == value else patch)


def _split(api: Api, installation: Installation, mode: str, check_mode: bool) -> str:
    """Each step can be repeated, and none restarts a Pod. Returns what was still to do."""
    name, original = daemon_sets.second_name(mode), installation.daemon_set["spec"]
    if installation.split and daemon_sets.is_restricted(installation.daemon_set) and api.find(f"{DAEMON_SETS}/{name}"):
        return ""
    old_kernels = any(versions.older(node["kernel"], NFTABLES["kernel_with_liberal_tcp"]) for node in facts.nodes(api).values())
    before, after = installation.config_text, config.to_nftables(installation.config_text, old_kernels)
    if not check_mode:
        api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda daemon_set: _restriction(daemon_set, mode))
        data = {**installation.config_map["data"], installation.config_key: after}
        api.create(CONFIG_MAPS, {"metadata": {"name": name, "labels": {PROXY_LABEL: mode}}, "data": data})
        is_restricted = daemon_sets.is_restricted(installation.daemon_set)
        affinity = dig(installation.split, "affinity") if is_restricted else dig(original, "template", "spec", "affinity")
        api.create(DAEMON_SETS, daemon_sets.second_daemon_set(installation, affinity, mode))
    return (
        f"DaemonSet kube-system/{name} joins {ORIGINAL}, with its own config:\n"
        + Edit(installation.config_key, before.encode(), after.encode()).diff()
    )


def _restriction(daemon_set: Json, mode: str) -> Json | None:
    if daemon_sets.is_restricted(daemon_set):
        return None
    spec = daemon_set["spec"]
    affinity = dig(spec, "template", "spec", "affinity")
    record = {"format": daemon_sets.FORMAT, "mode": mode, "affinity": affinity, "updateStrategy": spec["updateStrategy"]}
    # In one patch: a new affinity under RollingUpdate would restart every Pod.
    return {
        "metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: json.dumps(record)}},
        "spec": {
            "updateStrategy": {"type": "OnDelete", "rollingUpdate": None},
            "template": {"spec": {"affinity": daemon_sets.restricted(affinity, {"operator": "DoesNotExist"})}},
        },
    }


def _proxy_still_on(api: Api, node: str) -> str | None:
    pods = [pod for pod in workloads.pods_on(api, node) if objects.resident_id(pod) in daemon_sets.RESIDENT_IDS]
    return f"Pod {objects.full_name(pods[0])} is still there" if pods else None
