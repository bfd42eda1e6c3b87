"""The cluster's kube-proxy DaemonSet, and the second one that runs beside it during a migration."""

import copy
import hashlib
import json
import posixpath
from dataclasses import dataclass

import yaml

from ...module_utils import versions
from ...module_utils.errors import RefitError, Refusal
from ...module_utils.units import flag
from ..api.client import Api
from ..api.objects import PROXY_LABEL
from ..nested import Json, dig
from . import config

DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
ORIGINAL = "kube-proxy"
SPLIT_ANNOTATION = "refit.k8s/split"
FORMAT = 1
_OWNER_PREFIXES = (
    "addonmanager.kubernetes.io/",
    "eks.amazonaws.com/",
    "meta.helm.sh/",
    "argocd.argoproj.io/",
    "kustomize.toolkit.fluxcd.io/",
)
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@dataclass(frozen=True)
class Installation:
    daemon_set: Json
    config_map: Json
    config_key: str
    config: Json

    @property
    def config_text(self) -> str:
        return str(self.config_map["data"][self.config_key])

    @property
    def mode(self) -> str:
        return self.config.get("mode") or "iptables"

    @property
    def split(self) -> Json | None:
        """What finalize has to put back."""
        text = dig(self.daemon_set, "metadata", "annotations", SPLIT_ANNOTATION)
        record: Json | None = text and json.loads(text)
        if record and record["format"] != FORMAT:
            raise RefitError(f"{SPLIT_ANNOTATION} has format {record['format']}. Use a newer refit.k8s")
        return record


def second_name(mode: str) -> str:
    return f"{ORIGINAL}-refit-{mode}"


RESIDENT_IDS = [f"DaemonSet/kube-system/{name}" for name in (ORIGINAL, second_name("nftables"))]


def load(api: Api) -> Installation | None:
    if not (daemon_set := api.find(f"{DAEMON_SETS}/{ORIGINAL}")):
        return None
    pod = daemon_set["spec"]["template"]["spec"]
    for container in pod["containers"]:
        folder, key = posixpath.split(flag((container.get("command") or []) + (container.get("args") or []), "--config") or "")
        mounted = [mount["name"] for mount in container.get("volumeMounts") or [] if mount["mountPath"].rstrip("/") == folder]
        for volume in [volume for volume in pod.get("volumes") or [] if volume["name"] in mounted and "configMap" in volume]:
            config_map = api.find(f"{CONFIG_MAPS}/{volume['configMap']['name']}")
            try:
                parsed = yaml.safe_load(dig(config_map, "data", key, default=""))
            except yaml.YAMLError:
                parsed = None
            if config_map and isinstance(parsed, dict):
                return Installation(daemon_set, config_map, key, parsed)
    raise Refusal("kube_proxy.installation_unsupported", "the kube-proxy DaemonSet does not read a --config file from a ConfigMap")


def describe(api: Api) -> Json | None:
    try:
        installation = load(api)
    except Refusal as refusal:
        return {"unsupported": refusal.evidence, "mode": None, "split": None}
    if not installation:
        return None
    daemon_set = installation.daemon_set
    return {
        "unsupported": _obstacle(installation),
        "mode": installation.mode,
        "split": dig(installation.split, "mode"),
        "split_overwritten": bool(installation.split)
        and not is_restricted(daemon_set)
        and installation.mode != dig(installation.split, "mode"),
        "owner": _owner(daemon_set) or _owner(installation.config_map),
        "version": versions.plain(daemon_set["spec"]["template"]["spec"]["containers"][0]["image"].partition("@")[0].rpartition(":")[2]),
        "scheduler": dig(installation.config, "ipvs", "scheduler") or "rr",
        "metrics_port": config.metrics_port(installation.config),
        "digest": hashlib.sha256(json.dumps(installation.config, sort_keys=True, default=str).encode()).hexdigest()[:12],
    }


def is_restricted(daemon_set: Json) -> bool:
    return PROXY_LABEL in json.dumps(dig(daemon_set, "spec", "template", "spec", "affinity"))


def restricted(affinity: Json | None, requirement: Json) -> Json:
    """Terms are alternatives, so each one needs the requirement."""
    affinity = copy.deepcopy(affinity or {})
    required = affinity.setdefault("nodeAffinity", {}).setdefault(REQUIRED, {"nodeSelectorTerms": [{}]})
    for term in required["nodeSelectorTerms"]:
        term["matchExpressions"] = [*term.get("matchExpressions", []), {"key": PROXY_LABEL, **requirement}]
    return affinity


def second_daemon_set(installation: Installation, affinity: Json | None, mode: str) -> Json:
    original = installation.daemon_set["spec"]
    template = copy.deepcopy(original["template"])
    selected = {
        *dig(original, "selector", "matchLabels", default={}),
        *(term["key"] for term in dig(original, "selector", "matchExpressions", default=[])),
    }
    template["metadata"]["labels"] = {key: value for key, value in template["metadata"]["labels"].items() if key not in selected} | {
        PROXY_LABEL: mode
    }
    template["spec"]["affinity"] = restricted(affinity, {"operator": "In", "values": [mode]})
    for volume in template["spec"]["volumes"]:
        if dig(volume, "configMap", "name") == installation.config_map["metadata"]["name"]:
            volume["configMap"]["name"] = second_name(mode)
    spec = {"selector": {"matchLabels": {PROXY_LABEL: mode}}, "template": template, "updateStrategy": {"type": "OnDelete"}}
    return {"metadata": {"name": second_name(mode), "labels": {PROXY_LABEL: mode}}, "spec": spec}


def _obstacle(installation: Installation) -> str | None:
    if installation.config.get("bindAddressHardFail"):
        return "bindAddressHardFail is set, so two Pods cannot overlap in finalize"
    try:
        config.to_nftables(installation.config_text, liberal_tcp=True)
    except Refusal as refusal:
        return refusal.evidence
    return None


def _owner(item: Json) -> str | None:
    metadata = item["metadata"]
    signs = [f"{owner['kind']} {owner['name']}" for owner in metadata.get("ownerReferences") or []]
    signs += [
        key for key in (*dig(metadata, "labels", default={}), *dig(metadata, "annotations", default={})) if key.startswith(_OWNER_PREFIXES)
    ]
    signs += filter(None, [dig(metadata, "labels", "app.kubernetes.io/managed-by")])
    return signs[0] if signs else None
