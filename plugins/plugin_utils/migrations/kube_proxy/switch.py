"""Moves one node between the two DaemonSets. Editing the shared ConfigMap would switch every node, unchecked, at its next restart."""

import json
from collections.abc import Callable, Iterator
from functools import partial

from ....module_utils.errors import RefitError, Refusal
from ....module_utils.waiting import wait_until_clear
from ...api import nodes, objects
from ...api.client import Api
from ...api.dry_runs import DryRun, rights
from ...api.objects import PROXY_LABEL
from ...model.edits import Edit
from ...model.nested import Json, dig
from ...model.work import Change, NodeWork, OutsideFault
from . import config, daemon_sets, merge
from .daemon_sets import CONFIG_MAPS, DAEMON_SETS, NO_PROXY, ORIGINAL, Installation, set_label


class _SharedRefusal(Refusal, OutsideFault):
    """A refusal of what all nodes share."""


def switch(api: Api, node: str, mode: str, timeout: int, check_mode: bool, clean_up: Callable[[], object] | None = None) -> Json:
    """`clean_up` runs while the node has no kube-proxy."""
    installation = _shared(api)
    label = _label_of(api, node)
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


def verify(api: Api, node: str, mode: str) -> Iterator[str]:
    """Yields why the node is not served by the one DaemonSet for this mode."""
    installation = _shared(api)
    label = _label_of(api, node)
    if (label or installation.mode) != mode:
        yield f"the Node's label {PROXY_LABEL} is {label or 'gone'}, so its kube-proxy is not in {mode} mode"
    elif mode != installation.mode and not daemon_sets.is_restricted(installation.daemon_set):
        raise OutsideFault(f"the DaemonSet {ORIGINAL} has lost the affinity that keeps it off switched nodes, so they run two proxies")
    elif mode != installation.mode and not api.find(f"{DAEMON_SETS}/{daemon_sets.second_name(mode)}"):
        raise OutsideFault(f"the DaemonSet {daemon_sets.second_name(mode)} is gone, so the switched nodes have no kube-proxy")


def add_second(api: Api, installation: Installation, mode: str) -> None:
    """Keeps the original DaemonSet off the switched nodes, and adds one for them."""
    _restrict(api, mode)
    if installation.config_map:
        data = {**installation.config_map["data"], installation.config_key: _config_for(api, installation, mode)}
        api.create(CONFIG_MAPS, {"metadata": {"name": daemon_sets.second_name(mode), "labels": {PROXY_LABEL: mode}}, "data": data})
    api.create(DAEMON_SETS, daemon_sets.second_daemon_set(api, installation, mode))


def _label_of(api: Api, node: str) -> str | None:
    """Credentials that only assess can make a preview, and they may list Nodes but not get one."""
    for item in api.items("/api/v1/nodes", fieldSelector=f"metadata.name={node}"):
        label: str | None = dig(item, "metadata", "labels", PROXY_LABEL)
        return label
    raise OutsideFault(f"there is no Node {node}")


def _shared(api: Api) -> Installation:
    """What is wrong with the cluster's kube-proxy is no fault of the node that meets it, and a restore would meet it too."""
    try:
        installation = daemon_sets.load(api)
    except Refusal as refusal:
        raise _SharedRefusal(refusal.finding, refusal.evidence) from None
    if not installation:
        raise OutsideFault("there is no DaemonSet kube-system/kube-proxy")
    return installation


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
    pods = daemon_sets.pods_on(api, node)
    return f"Pod {objects.full_name(pods[0])} is still there" if pods else None


def dry_runs(api: Api, changes: list[tuple[NodeWork, Change]]) -> Iterator[DryRun]:
    """Yields what a switch asks of the API, to be tried before the first drain."""
    switched = [(work, str(change.goal)) for work, change in changes if change.details.kind == "daemon_set" and work.evicts]
    if not switched or not (installation := daemon_sets.load(api)):
        return
    for work, mode in switched:
        for label in (NO_PROXY, None if mode == installation.mode else mode):
            yield DryRun(f"Node/{work.node}", "label the Node", partial(set_label, node=work.node, value=label))
    for mode in sorted({mode for _work, mode in switched} - {installation.mode}):
        yield from _dry_runs_of_second(api, installation, mode)
    # A restore or a rollback needs the original's Pods again.
    yield _pod_dry_run(ORIGINAL, daemon_sets.restricted_template(api, installation.daemon_set))
    if installation.split and any(work.action == "rollback" for work, _mode in switched):
        yield from rights("patch", "daemonsets.apps", "kube-system", ORIGINAL)
        for resource in ("daemonsets.apps", "configmaps") if installation.split["mode"] else ():
            yield from rights("delete", resource, "kube-system", daemon_sets.second_name(installation.split["mode"]))


def _dry_runs_of_second(api: Api, installation: Installation, mode: str) -> Iterator[DryRun]:
    name = daemon_sets.second_name(mode)
    daemon_set = api.find(f"{DAEMON_SETS}/{name}")
    if not daemon_set:
        daemon_set = daemon_sets.second_daemon_set(api, installation, mode)
        yield DryRun(f"DaemonSet/kube-system/{name}", "split kube-proxy", partial(add_second, installation=installation, mode=mode))
    yield _pod_dry_run(name, daemon_set["spec"]["template"])


def _pod_dry_run(name: str, template: Json) -> DryRun:
    return DryRun(
        f"Pod/kube-system/{name}",
        f"have a Pod of the DaemonSet {name} admitted",
        partial(daemon_sets.try_pod, name=name, template=template),
    )
