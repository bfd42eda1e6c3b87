"""Back to one DaemonSet and one ConfigMap, under their own names. It can be interrupted and run again."""

import math
from collections.abc import Collection
from dataclasses import replace

from ....module_utils.errors import Refusal
from ....module_utils.waiting import wait_until_clear
from ...api import dry_runs, lock, nodes, objects
from ...api.client import Api
from ...api.objects import PROXY_LABEL
from ...formats.yaml_text import Document
from ...model import foreign
from ...model.facts import NodeFacts
from ...model.findings import waiver_for
from ...model.hosts import NOT_DONE
from ...model.nested import Json, dig
from . import choice, config, daemon_sets, first_sync, flags, revisions
from .daemon_sets import CONFIG_MAPS, DAEMON_SETS, HANDOVER_LABEL, ORIGINAL, PODS, Installation
from .handover import BATCH_SECONDS, Handover


def assumed_seconds(nodes: int, batch_size: int) -> int:
    """Each node's kube-proxy is restarted once."""
    return math.ceil(nodes / batch_size) * BATCH_SECONDS


def merge(api: Api, timeout: int, check_mode: bool, batch_size: int = 1, waivers: dict[str, str] | None = None) -> bool:
    """Returns whether there was a split to end. It waits neither for a waived Node nor for one that is no Linux host."""
    installation = daemon_sets.load(api)
    if not installation or not (record := installation.split or _overwritten_split(api, installation)):
        return False
    if undo_unused_split(api, timeout, check_mode):
        return True
    mode, update = record["mode"], None
    described = nodes.describe_all(api)
    own = foreign.own(described)
    others = set(described) - set(own)
    waived = {name: node for name, node in own.items() if waiver_for(NOT_DONE, name, waivers or {})}
    if installation.mode != mode:
        _require_all_switched(api, mode, others | set(waived))
        _require_kernels_for(mode, waived)
        update = _agreed_config(api, installation, mode) if installation.config_map else _agreed_flags(api, installation, mode)
    # A preview may run with credentials that only read.
    if not check_mode or dry_runs.is_allowed(api, "create", lock.RESOURCE, lock.NAMESPACE):
        revisions.require_rights(api)
    if check_mode:
        return True
    if update:
        path, patch = update
        api.modify(path, lambda _current: patch)
    handover = Handover(api, installation, mode, batch_size, timeout)
    _take_from_second(api, installation, handover, waived)
    api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda current: _unrestriction(current, record))
    revisions.keep_synced(api, mode, timeout)
    if dig(record, "updateStrategy", "type") == "RollingUpdate":
        # Left to the DaemonSet controller, the restart of the other Pods would go on as soon as a Pod is Ready, long before it has synced.
        handover.run([name for name in _nodes_with_outdated_pods(api, timeout) if name not in others])
    _end_split(api, installation, record, timeout, {name for name, node in waived.items() if not node["ready"]})
    return True


def undo_unused_split(api: Api, timeout: int, check_mode: bool = False) -> bool:
    """Once every node is rolled back, the cluster's own DaemonSet is put back as it was."""
    installation = daemon_sets.load(api)
    if not installation or not (record := installation.split) or installation.mode == record["mode"]:
        return False
    if any(api.items("/api/v1/nodes", labelSelector=PROXY_LABEL)):
        return False
    if not check_mode:
        api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda current: _unrestriction(current, record))
        _end_split(api, installation, record, timeout)
    return True


def _overwritten_split(api: Api, installation: Installation) -> Json | None:
    """An upgrade that replaced the DaemonSet has taken the record and the affinity with it, and left the second one."""
    second = daemon_sets.find_second(api)
    return (
        {"mode": second["metadata"]["labels"][PROXY_LABEL]} if second and not daemon_sets.is_restricted(installation.daemon_set) else None
    )


def _agreed_config(api: Api, installation: Installation, mode: str) -> tuple[str, Json]:
    """Returns the object that holds the original's mode, and the patch that gives it the second's."""
    name, own_name = daemon_sets.second_name(mode), dig(installation.config_map, "metadata", "name")
    text: str = api.get(f"{CONFIG_MAPS}/{name}")["data"][installation.config_key]
    if Document(name, text).data not in [
        Document(name, config.to_mode(installation.config_text, mode, liberal)).data for liberal in (False, True)
    ]:
        raise Refusal("finalize.config_differs", f"the ConfigMaps {own_name} and {name} differ in more than the mode")
    return f"{CONFIG_MAPS}/{own_name}", {"data": {installation.config_key: text}}


def _agreed_flags(api: Api, installation: Installation, mode: str) -> tuple[str, Json]:
    name = daemon_sets.second_name(mode)
    running = list(map(flags.words_of, daemon_sets.containers_of(api.get(f"{DAEMON_SETS}/{name}"))))
    for containers in (installation.containers_for(mode, liberal) for liberal in (False, True)):
        if list(map(flags.words_of, containers)) == running:
            return f"{DAEMON_SETS}/{ORIGINAL}", {"spec": {"template": {"spec": {"containers": containers}}}}
    raise Refusal("finalize.config_differs", f"the flags of the DaemonSets {ORIGINAL} and {name} differ in more than the mode")


def _require_all_switched(api: Api, mode: str, excused: set[str]) -> None:
    unswitched = {_node_of(pod) for pod in daemon_sets.original_pods(api)} - excused
    unswitched.update(_nodes_with(api, f"{PROXY_LABEL}={daemon_sets.NO_PROXY}"))
    if unswitched:
        raise Refusal(NOT_DONE, f"{', '.join(sorted(unswitched))} not on kube-proxy's {mode} mode yet")


def _node_of(pod: Json) -> str:
    """Until a DaemonSet's Pod is scheduled, only its affinity names its Node."""
    terms = dig(pod, "spec", "affinity", "nodeAffinity", daemon_sets.REQUIRED, "nodeSelectorTerms", default=[])
    named = (field["values"][0] for term in terms for field in term.get("matchFields", []) if field["operator"] == "In")
    return str(pod["spec"].get("nodeName") or next(named, "a new node"))


def _require_kernels_for(mode: str, waived: dict[str, NodeFacts]) -> None:
    """A waived Node may have joined after the mode was chosen. kube-proxy erases its rules before it finds that it cannot start."""
    if mode == "nftables" and (item := next(choice.old_kernels(waived), None)):
        raise Refusal(item.id, f"the waived Node {item.subject} would get nftables mode, and its {item.evidence}")


def _requests(api: Api, daemon_set: Json) -> Json | None:
    """Returns a patch with requests, if a policy that is newer than the split refuses the original's Pods without them."""
    template = daemon_sets.admitted_template(api, daemon_set["spec"]["template"])
    return None if template == daemon_set["spec"]["template"] else {"spec": {"template": template}}


def _take_from_second(api: Api, installation: Installation, handover: Handover, waived: Collection[str]) -> None:
    is_restricted = daemon_sets.is_restricted(installation.daemon_set)
    if is_restricted or _nodes_with(api, PROXY_LABEL):
        api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda current: _requests(api, current))
        revisions.observed(api, handover.timeout)
        if (second := daemon_sets.find_second(api)) and not objects.is_leaving(second):
            handover = replace(handover, way_back="instead" if is_restricted else "beside")
    handover.resume()
    handover.run(_nodes_with(api, PROXY_LABEL))
    passed_over = _nodes_with(api, PROXY_LABEL)
    if left := [name for name in passed_over if name not in waived]:
        raise Refusal(
            NOT_DONE,
            f"{', '.join(left)} not handed over from the DaemonSet {daemon_sets.second_name(handover.mode)}. "
            "Run finalize again once each is Ready, deleted or waived",
        )
    for name in passed_over:
        daemon_sets.set_label(api, name, None)


def _nodes_with(api: Api, selector: str) -> list[str]:
    return sorted(node["metadata"]["name"] for node in api.items("/api/v1/nodes", labelSelector=selector))


def _nodes_with_outdated_pods(api: Api, timeout: int) -> list[str]:
    """Names the nodes whose Pods are of an earlier template, if no rolling update is under way already."""
    daemon_set = revisions.observed(api, timeout)
    if daemon_set["spec"]["updateStrategy"]["type"] != "OnDelete":
        return []
    outdated = [pod for pod in daemon_sets.original_pods(api) if not revisions.is_of_generation(pod, daemon_set)]
    return sorted({pod["spec"]["nodeName"] for pod in outdated if pod["spec"].get("nodeName")})


def remove_second(api: Api, mode: str, timeout: int, silent: Collection[str] = ()) -> None:
    """Waits for its Pods to end, unless it has none but on the `silent` Nodes, whose kubelets would never confirm that."""
    name = daemon_sets.second_name(mode)
    has_pods_to_end = any(_node_of(pod) not in silent for pod in api.items(PODS, labelSelector=f"{PROXY_LABEL}={mode}"))
    api.delete(f"{DAEMON_SETS}/{name}", propagationPolicy="Foreground" if has_pods_to_end else "Background")
    wait_until_clear(lambda: f"DaemonSet {name} is still there" if api.find(f"{DAEMON_SETS}/{name}") else None, timeout)
    api.delete(f"{CONFIG_MAPS}/{name}")


def _end_split(api: Api, installation: Installation, record: Json, timeout: int, silent: Collection[str] = ()) -> None:
    """Removes all that is refit's. The record goes last, since a later run finds the rest by it."""
    first_sync.restore_verbosity(api, installation)
    for node in _nodes_with(api, HANDOVER_LABEL):
        api.modify(f"/api/v1/nodes/{node}", lambda _current: {"metadata": {"labels": {HANDOVER_LABEL: None}}})
    if record["mode"]:
        remove_second(api, record["mode"], timeout, silent)

    def patch(daemon_set: Json) -> Json:
        spec = {"updateStrategy": daemon_sets.own_update_strategy(daemon_set)}
        return {"metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: None}}, "spec": spec}

    api.modify(f"{DAEMON_SETS}/{ORIGINAL}", patch)


def _unrestriction(daemon_set: Json, record: Json) -> Json | None:
    if not daemon_sets.is_restricted(daemon_set):
        return None
    # A merge patch keeps what it does not name, so what the split added is named as None.
    affinity = record["affinity"]
    if affinity is not None:
        of_nodes = affinity.get("nodeAffinity")
        affinity = {**affinity, "nodeAffinity": None if of_nodes is None else {daemon_sets.REQUIRED: None, **of_nodes}}
    return {"spec": {"template": {"spec": {"affinity": affinity}}}}
