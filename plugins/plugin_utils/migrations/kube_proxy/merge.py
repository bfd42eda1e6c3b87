"""Back to one DaemonSet and one ConfigMap, under their own names. It can be interrupted and run again."""

from dataclasses import replace

from ....module_utils.errors import Refusal
from ....module_utils.waiting import wait_until_clear
from ...api import objects
from ...api.client import Api
from ...api.objects import PROXY_LABEL
from ...formats.yaml_text import Document
from ...model.nested import Json, dig
from . import config, daemon_sets, first_sync, flags
from .daemon_sets import CONFIG_MAPS, DAEMON_SETS, HANDOVER_LABEL, ORIGINAL, PODS, Installation
from .handover import Handover


def merge(api: Api, timeout: int, check_mode: bool, batch_size: int = 1) -> bool:
    """Returns whether there was a split to end."""
    installation = daemon_sets.load(api)
    if not installation or not (record := installation.split or _overwritten_split(api, installation)):
        return False
    if undo_unused_split(api, timeout, check_mode):
        return True
    mode, update = record["mode"], None
    if installation.mode != mode:
        _require_all_switched(api, mode)
        update = _agreed_config(api, installation, mode) if installation.config_map else _agreed_flags(api, installation, mode)
    if check_mode:
        return True
    if update:
        path, patch = update
        api.modify(path, lambda _current: patch)
    handover = Handover(api, installation, mode, batch_size, timeout)
    _take_from_second(api, installation, handover)
    api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda current: _unrestriction(current, record))
    if dig(record, "updateStrategy", "type") == "RollingUpdate":
        # Left to the DaemonSet controller, this restart would go on as soon as a Pod is Ready, long before it has synced.
        handover.run(_nodes_with_outdated_pods(api, timeout))
    _end_split(api, installation, record, timeout)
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


def _require_all_switched(api: Api, mode: str) -> None:
    unswitched = {pod["spec"].get("nodeName") or "a new node" for pod in _original_pods(api)}
    unswitched.update(_nodes_with(api, f"{PROXY_LABEL}={daemon_sets.NO_PROXY}"))
    if unswitched:
        raise Refusal("finalize.node_not_done", f"{', '.join(sorted(unswitched))} not on kube-proxy's {mode} mode yet")


def _requests(api: Api, daemon_set: Json) -> Json | None:
    """Returns a patch with requests, if a policy that is newer than the split refuses the original's Pods without them."""
    template = daemon_sets.admitted_template(api, daemon_set["spec"]["template"])
    return None if template == daemon_set["spec"]["template"] else {"spec": {"template": template}}


def _take_from_second(api: Api, installation: Installation, handover: Handover) -> None:
    is_restricted = daemon_sets.is_restricted(installation.daemon_set)
    if is_restricted or _nodes_with(api, PROXY_LABEL):
        api.modify(f"{DAEMON_SETS}/{ORIGINAL}", lambda current: _requests(api, current))
        _wait_for_controller(api, handover.timeout)
        if (second := daemon_sets.find_second(api)) and not objects.is_leaving(second):
            handover = replace(handover, way_back="instead" if is_restricted else "beside")
    handover.resume()
    handover.run(_nodes_with(api, PROXY_LABEL))
    if left := _nodes_with(api, PROXY_LABEL):
        raise Refusal(
            "finalize.node_not_done",
            f"{', '.join(left)} not handed over from the DaemonSet {daemon_sets.second_name(handover.mode)}. "
            "Run finalize again once each is Ready or deleted",
        )


def _nodes_with(api: Api, selector: str) -> list[str]:
    return sorted(node["metadata"]["name"] for node in api.items("/api/v1/nodes", labelSelector=selector))


def _wait_for_controller(api: Api, timeout: int) -> None:
    """Until the controller has seen a new template, it makes Pods from the old one."""

    def unseen() -> str | None:
        daemon_set = api.get(f"{DAEMON_SETS}/{ORIGINAL}")
        is_seen = daemon_set["status"].get("observedGeneration") == daemon_set["metadata"]["generation"]
        return None if is_seen else f"the controller has not seen the change to the DaemonSet {ORIGINAL}"

    wait_until_clear(unseen, timeout)


def _nodes_with_outdated_pods(api: Api, timeout: int) -> list[str]:
    """Names the nodes whose Pods a rolling update would replace, if none is under way already."""
    _wait_for_controller(api, timeout)
    daemon_set = api.get(f"{DAEMON_SETS}/{ORIGINAL}")
    if daemon_set["spec"]["updateStrategy"]["type"] != "OnDelete":
        return []
    generation = dig(daemon_set, "metadata", "annotations", "deprecated.daemonset.template.generation")
    outdated = [pod for pod in _original_pods(api) if dig(pod, "metadata", "labels", "pod-template-generation") != generation]
    return sorted({pod["spec"]["nodeName"] for pod in outdated if pod["spec"].get("nodeName")})


def remove_second(api: Api, mode: str, timeout: int) -> None:
    name = daemon_sets.second_name(mode)
    api.delete(f"{DAEMON_SETS}/{name}", propagationPolicy="Foreground")
    wait_until_clear(lambda: f"DaemonSet {name} is still there" if api.find(f"{DAEMON_SETS}/{name}") else None, timeout)
    api.delete(f"{CONFIG_MAPS}/{name}")


def _end_split(api: Api, installation: Installation, record: Json, timeout: int) -> None:
    """Removes all that is refit's. The record goes last, since a later run finds the rest by it."""
    first_sync.restore_verbosity(api, installation)
    for node in _nodes_with(api, HANDOVER_LABEL):
        api.modify(f"/api/v1/nodes/{node}", lambda _current: {"metadata": {"labels": {HANDOVER_LABEL: None}}})
    if record["mode"]:
        remove_second(api, record["mode"], timeout)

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


def _original_pods(api: Api) -> list[Json]:
    return [pod for pod in api.items(PODS) if daemon_sets.is_of_original(pod)]
