"""Back to one DaemonSet and one ConfigMap, under their own names. It can be interrupted and run again."""

import re

from ....module_utils.errors import Refusal
from ....module_utils.waiting import wait_until_clear
from ...api import nodes, objects
from ...api.client import Api
from ...api.errors import ApiError
from ...api.objects import PROXY_LABEL
from ...formats.yaml_text import Document
from ...model.nested import Json, dig
from . import config, daemon_sets, services
from .daemon_sets import CONFIG_MAPS, DAEMON_SETS, ORIGINAL, PODS


def merge(api: Api, timeout: int, check_mode: bool) -> bool:
    installation = daemon_sets.load(api)
    if not installation or not (record := installation.split or _overwritten_split(api, installation)):
        return False
    if undo_unused_split(api, timeout, check_mode):
        return True
    labels = {node: described["labels"].get(PROXY_LABEL) for node, described in nodes.describe_all(api).items()}
    if installation.mode != record["mode"]:
        unswitched = {pod["spec"].get("nodeName") or "a new node" for pod in _original_pods(api)}
        if unswitched := unswitched | {node for node, label in labels.items() if label == daemon_sets.NO_PROXY}:
            raise Refusal("finalize.node_not_done", f"{', '.join(sorted(unswitched))} not on kube-proxy's {record['mode']} mode yet")
        text = _agreed_config(api, installation, record["mode"])
    if check_mode:
        return True
    if installation.mode != record["mode"]:
        api.modify(
            f"{CONFIG_MAPS}/{installation.config_map['metadata']['name']}", lambda _current: {"data": {installation.config_key: text}}
        )
    api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda current: _unrestriction(current, record))
    # Both DaemonSets run in the same mode for a moment, so that no node is ever without a proxy that has synced.
    synced: set[str] = set()
    wait_until_clear(lambda: _not_synced(api, synced), timeout, interval=2)
    _end_split(api, record["mode"], [node for node, label in labels.items() if label], timeout)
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
        _end_split(api, record["mode"], [], timeout)
    return True


def _overwritten_split(api: Api, installation: daemon_sets.Installation) -> Json | None:
    """An upgrade that replaced the DaemonSet has taken the record and the affinity with it, and left the second one."""
    second = daemon_sets.find_second(api)
    return (
        {"mode": second["metadata"]["labels"][PROXY_LABEL]} if second and not daemon_sets.is_restricted(installation.daemon_set) else None
    )


def _agreed_config(api: Api, installation: daemon_sets.Installation, mode: str) -> str:
    name = daemon_sets.second_name(mode)
    text: str = api.get(f"{CONFIG_MAPS}/{name}")["data"][installation.config_key]
    if Document(name, text).data not in [
        Document(name, config.to_mode(installation.config_text, mode, liberal)).data for liberal in (False, True)
    ]:
        raise Refusal(
            "finalize.config_differs",
            f"the ConfigMaps {installation.config_map['metadata']['name']} and {name} differ in more than the mode",
        )
    return text


def remove_second(api: Api, mode: str, timeout: int) -> None:
    name, has_health_ports = daemon_sets.second_name(mode), services.has_health_check_ports(api)

    def still_there() -> str | None:
        found = api.find(f"{DAEMON_SETS}/{name}")
        # The Pod that stays could not open these ports beside the other, and tries again only at a sync, which may be an hour away.
        if has_health_ports:
            services.prompt_a_sync(api)
        return f"DaemonSet {name} is still there" if found else None

    api.delete(f"{DAEMON_SETS}/{name}", propagationPolicy="Foreground")
    wait_until_clear(still_there, timeout)
    api.delete(f"{CONFIG_MAPS}/{name}")


def _end_split(api: Api, mode: str | None, labelled: list[str], timeout: int) -> None:
    if mode:
        remove_second(api, mode, timeout)
    for node in labelled:
        daemon_sets.set_label(api, node, None)
    api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda _current: {"metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: None}}})


def _unrestriction(daemon_set: Json, record: Json) -> Json | None:
    if not daemon_sets.is_restricted(daemon_set):
        return None
    # A merge patch keeps what it does not name, so what the split added is named as None.
    affinity = record["affinity"]
    if affinity is not None:
        of_nodes = affinity.get("nodeAffinity")
        affinity = {**affinity, "nodeAffinity": None if of_nodes is None else {daemon_sets.REQUIRED: None, **of_nodes}}
    return {"spec": {"updateStrategy": record["updateStrategy"], "template": {"spec": {"affinity": affinity}}}}


def _original_pods(api: Api) -> list[Json]:
    return [pod for pod in api.items(PODS) if objects.resident_id(pod) == f"DaemonSet/kube-system/{ORIGINAL}"]


def _not_synced(api: Api, synced: set[str]) -> str | None:
    """A Pod is Ready long before it has synced, and its ports still answer for the other Pod, so only its log tells."""
    daemon_set = api.get(f"{DAEMON_SETS}/{ORIGINAL}")
    status, pods = daemon_set["status"], _original_pods(api)
    if status.get("observedGeneration") != daemon_set["metadata"]["generation"] or len(pods) < status["desiredNumberScheduled"]:
        return f"DaemonSet {ORIGINAL} has not made all its Pods"
    for pod in [pod for pod in pods if pod["metadata"]["uid"] not in synced]:
        try:
            log = api.text("GET", f"{PODS}/{pod['metadata']['name']}/log", query={"limitBytes": 1 << 20}) if objects.is_ready(pod) else ""
        except ApiError as error:
            return str(error)
        if not all(re.search(f"Caches are synced.*{kind} config", log) for kind in ("service", "endpoint slice")):
            return f"Pod {objects.full_name(pod)} on {dig(pod, 'spec', 'nodeName')} has not synced"
        synced.add(pod["metadata"]["uid"])
    return None
