"""The cluster's kube-proxy DaemonSet, and the second one that runs beside it during a migration."""

import contextlib
import copy
import json
import posixpath
import shlex
from dataclasses import dataclass

import yaml

from ....module_utils import shapes, versions
from ....module_utils.errors import Refusal
from ....module_utils.units import flag
from ...api import nodes, objects
from ...api.client import Api
from ...api.errors import ApiError
from ...api.objects import PROXY_LABEL
from ...formats import yaml_reader
from ...model.nested import Json, dig
from . import config, flags, owners

DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
PODS = "/api/v1/namespaces/kube-system/pods"
ORIGINAL = "kube-proxy"
SPLIT_ANNOTATION = "refit.k8s/split"
FORMAT = 1
# The label of a node that neither DaemonSet serves.
NO_PROXY = "none"
# On a Node from when finalize takes its Pod until the next has synced. Its value is the UID of the original's Pod that has to go.
HANDOVER_LABEL = "refit.k8s/handover"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SPLIT_DAMAGED = "kube_proxy.split_damaged"
_SPLIT = shapes.record(
    {
        "format": shapes.format_number(FORMAT),
        "mode": shapes.or_null(shapes.one_of(config.MODES)),
        "affinity": shapes.or_null(shapes.MAPPING),
        "updateStrategy": shapes.record({"type": shapes.TEXT}),
    }
)


@dataclass(frozen=True)
class Installation:
    daemon_set: Json
    # None where kube-proxy is set up by flags. `config_key` is then the name of its container.
    config_map: Json | None
    config_key: str
    config: Json

    @property
    def config_text(self) -> str:
        return str(self.config_map["data"][self.config_key]) if self.config_map else flags.shown(self._container)

    def config_text_for(self, mode: str, liberal_tcp: bool) -> str:
        if self.config_map:
            return config.to_mode(self.config_text, mode, liberal_tcp)
        return flags.shown(flags.in_container(self._container, mode, liberal_tcp))

    def containers_for(self, mode: str, liberal_tcp: bool) -> list[Json]:
        """Returns the template's containers, which differ from the original's only where flags set the mode."""
        edited = self._container if self.config_map else flags.in_container(self._container, mode, liberal_tcp)
        return [edited if container is self._container else container for container in containers_of(self.daemon_set)]

    @property
    def _container(self) -> Json:
        return next((container for container in containers_of(self.daemon_set) if container["name"] == self.config_key), {})

    @property
    def mode(self) -> str:
        return config.mode_of(self.config)

    @property
    def split(self) -> Json | None:
        """What finalize has to put back."""
        text = dig(self.daemon_set, "metadata", "annotations", SPLIT_ANNOTATION)
        record: Json | None = text and json.loads(text)
        return record


def containers_of(daemon_set: Json) -> list[Json]:
    return list(daemon_set["spec"]["template"]["spec"]["containers"])


def second_name(mode: str) -> str:
    return f"{ORIGINAL}-refit-{mode}"


RESIDENT_IDS = [f"DaemonSet/kube-system/{name}" for name in (ORIGINAL, *map(second_name, config.MODES))]


def load(api: Api) -> Installation | None:
    if not (daemon_set := api.find(f"{DAEMON_SETS}/{ORIGINAL}")):
        return None
    _check_split(api, daemon_set)
    pod = daemon_set["spec"]["template"]["spec"]
    for container in pod["containers"]:
        folder, key = posixpath.split(flag(flags.words_of(container), "--config") or "")
        mounted = [mount["name"] for mount in container.get("volumeMounts") or [] if mount["mountPath"].rstrip("/") == folder]
        for volume in [volume for volume in pod.get("volumes") or [] if volume["name"] in mounted and "configMap" in volume]:
            config_map = api.find(f"{CONFIG_MAPS}/{volume['configMap']['name']}")
            try:
                parsed = yaml_reader.load("kube-proxy's config", dig(config_map, "data", key, default=""))
            except yaml.YAMLError:
                raise Refusal("file.unreadable", f"{key} in ConfigMap {volume['configMap']['name']} is not valid YAML") from None
            if config_map and isinstance(parsed, dict):
                return Installation(daemon_set, config_map, key, parsed)
    for container in pod["containers"]:
        # With --config, kube-proxy discards its other flags.
        if flag(words := flags.words_of(container), "--proxy-mode") in config.MODES and not flag(words, "--config"):
            return Installation(daemon_set, None, container["name"], flags.settings(words))
    raise Refusal(
        "kube_proxy.installation_unsupported",
        "the kube-proxy DaemonSet has neither a --config file in a ConfigMap nor a plain --proxy-mode=MODE",
    )


def _check_split(api: Api, daemon_set: Json) -> None:
    """Refuses a split whose record is lost. Only the operator knows the update strategy, so the message offers a record to put back."""
    text = dig(daemon_set, "metadata", "annotations", SPLIT_ANNOTATION)
    if not text and not is_restricted(daemon_set):
        return
    if not (damage := shapes.damage(text, _SPLIT) if text else "it is missing"):
        return
    mode, affinity = dig(find_second(api), "metadata", "labels", PROXY_LABEL), dig(daemon_set, "spec", "template", "spec", "affinity")
    record = {"format": FORMAT, "mode": mode, "affinity": _unrestricted(affinity), "updateStrategy": {"type": "RollingUpdate"}}
    command = f"kubectl -n kube-system annotate --overwrite daemonset {ORIGINAL} {shlex.quote(f'{SPLIT_ANNOTATION}={json.dumps(record)}')}"
    raise Refusal(SPLIT_DAMAGED, f"the annotation {SPLIT_ANNOTATION} cannot be read, since {damage}. This puts one back: {command}")


def _unrestricted(affinity: Json | None) -> Json | None:
    """The reverse of `restricted`."""
    affinity = copy.deepcopy(affinity or {})
    terms = dig(affinity, "nodeAffinity", REQUIRED, "nodeSelectorTerms", default=[])
    for term in terms:
        term["matchExpressions"] = [entry for entry in term.get("matchExpressions", []) if entry["key"] != PROXY_LABEL]
    if terms == [{"matchExpressions": []}]:
        del affinity["nodeAffinity"][REQUIRED]
    return {kind: rules for kind, rules in affinity.items() if rules} or None


def find_second(api: Api) -> Json | None:
    return next(api.items(DAEMON_SETS, labelSelector=PROXY_LABEL), None)


def pods_on(api: Api, node: str) -> list[Json]:
    """Returns the node's Pods of either DaemonSet."""
    return [pod for pod in api.items(PODS, fieldSelector=f"spec.nodeName={node}") if objects.resident_id(pod) in RESIDENT_IDS]


def is_of_original(pod: Json) -> bool:
    return objects.resident_id(pod) == f"DaemonSet/kube-system/{ORIGINAL}"


def original_pods(api: Api) -> list[Json]:
    return [pod for pod in api.items(PODS) if is_of_original(pod)]


def own_update_strategy(daemon_set: Json) -> Json:
    """Returns the original's strategy as its owner has set it. A split holds it at OnDelete, unless an upgrade has set it anew."""
    strategy: Json = daemon_set["spec"]["updateStrategy"]
    record = dig(daemon_set, "metadata", "annotations", SPLIT_ANNOTATION)
    if record and strategy["type"] == "OnDelete":
        strategy = json.loads(record)["updateStrategy"]
    return strategy


def is_split_in_use(cluster: Json) -> bool:
    return any(PROXY_LABEL in node["labels"] for node in cluster["nodes"].values())


def describe(api: Api) -> Json | None:
    try:
        installation = load(api)
    except Refusal as refusal:
        damage = refusal.evidence if refusal.finding == SPLIT_DAMAGED else None
        return {"unsupported": refusal.evidence, "mode": None, "split": None, "split_damage": damage}
    if not installation:
        return None
    daemon_set, second = installation.daemon_set, find_second(api)
    # An upgrade can replace the whole object, the annotation with it.
    split = dig(installation.split, "mode") or dig(second, "metadata", "labels", PROXY_LABEL)
    return {
        **config.describe(installation.config),
        "kind": "daemon_set",
        "config_map": dig(installation.config_map, "metadata", "name"),
        "config_text": installation.config_text,
        "unsupported": _obstacle(installation),
        "split": split,
        "split_since": dig(second, "metadata", "creationTimestamp"),
        "split_overwritten": bool(second) and not is_restricted(daemon_set) and installation.mode != split,
        "owner": owners.of_objects([item for item in (daemon_set, installation.config_map) if item]),
        "version": versions.plain(daemon_set["spec"]["template"]["spec"]["containers"][0]["image"].partition("@")[0].rpartition(":")[2]),
        "selector": dig(daemon_set, "spec", "selector", "matchLabels", default={}),
    }


def set_label(api: Api, node: str, value: str | None) -> None:
    patch = {"metadata": {"labels": {PROXY_LABEL: value}}}
    api.modify(f"/api/v1/nodes/{node}", lambda current: None if dig(current, "metadata", "labels", PROXY_LABEL) == value else patch)


def is_restricted(daemon_set: Json) -> bool:
    return PROXY_LABEL in json.dumps(dig(daemon_set, "spec", "template", "spec", "affinity"))


def restricted(affinity: Json | None, requirement: Json) -> Json:
    """Terms are alternatives, so each one needs the requirement."""
    affinity = copy.deepcopy(affinity or {})
    required = affinity.setdefault("nodeAffinity", {}).setdefault(REQUIRED, {"nodeSelectorTerms": [{}]})
    for term in required["nodeSelectorTerms"]:
        term["matchExpressions"] = [*term.get("matchExpressions", []), {"key": PROXY_LABEL, **requirement}]
    return affinity


def restricted_template(api: Api, daemon_set: Json) -> Json:
    """Returns the original's template as it is during a split: off the switched nodes, and with requests if admission wants some.

    A policy that is newer than the running Pods would otherwise leave a restored node with no kube-proxy.
    """
    template: Json = daemon_set["spec"]["template"]
    if is_restricted(daemon_set):
        return template
    plain = {
        **template,
        "spec": {**template["spec"], "affinity": restricted(template["spec"].get("affinity"), {"operator": "DoesNotExist"})},
    }
    return admitted_template(api, plain)


def admitted_template(api: Api, template: Json) -> Json:
    """Returns this template of the original, with requests if admission wants some."""
    return _first_admitted(api, ORIGINAL, [template, _with_requests(template)])


def try_pod(api: Api, name: str, template: Json) -> None:
    """Sends a Pod of that DaemonSet as a dry run. Admission sees refit as its author, and not the DaemonSet controller."""
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": "dry-run", "controller": True}
    metadata = {**template["metadata"], "generateName": f"{name}-", "ownerReferences": [owner]}
    api.as_dry_run().request("POST", PODS, {"metadata": metadata, "spec": template["spec"]})


def _first_admitted(api: Api, name: str, templates: list[Json]) -> Json:
    """Where admission takes none, it returns the first, whose refusal the rehearsal then reports."""
    for template in templates:
        with contextlib.suppress(ApiError):
            try_pod(api, name, template)
            return template
    return templates[0]


def _with_requests(template: Json) -> Json:
    return {**template, "spec": objects.with_requests(template["spec"])}


def second_daemon_set(api: Api, installation: Installation, mode: str) -> Json:
    original = installation.daemon_set["spec"]
    template = copy.deepcopy(original["template"])
    affinity = dig(installation.split, "affinity") if is_restricted(installation.daemon_set) else template["spec"].get("affinity")
    selected = {
        *dig(original, "selector", "matchLabels", default={}),
        *(term["key"] for term in dig(original, "selector", "matchExpressions", default=[])),
    }
    template["metadata"]["labels"] = {key: value for key, value in template["metadata"]["labels"].items() if key not in selected} | {
        PROXY_LABEL: mode
    }
    template["spec"]["affinity"] = restricted(affinity, {"operator": "In", "values": [mode]})
    template["spec"]["containers"] = installation.containers_for(mode, config.needs_liberal_tcp(nodes.kernels(api)))
    for volume in template["spec"].get("volumes") or []:
        if installation.config_map and dig(volume, "configMap", "name") == installation.config_map["metadata"]["name"]:
            volume["configMap"]["name"] = second_name(mode)
    # A LimitRange may refuse such small requests, and then supplies its own.
    template = _first_admitted(api, second_name(mode), [_with_requests(template), template])
    spec = {"selector": {"matchLabels": {PROXY_LABEL: mode}}, "template": template, "updateStrategy": {"type": "OnDelete"}}
    return {"metadata": {"name": second_name(mode), "labels": {PROXY_LABEL: mode}}, "spec": spec}


def _obstacle(installation: Installation) -> str | None:
    try:
        installation.config_text_for("nftables", liberal_tcp=True)
    except Refusal as refusal:
        return refusal.evidence
    return None
