"""The upgrade checks' share of the cluster's facts. Each list is read once, page by page, and only what a check needs is kept."""

import base64
import contextlib
import json
import re
import ssl
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ...module_utils.errors import Refusal
from ...module_utils.texts import readable
from ..api import objects
from ..api.objects import name_of
from ..api.reads import Reads
from ..migrations.kube_proxy import daemon_sets
from ..model.nested import Json, dig
from . import pod_specs
from .upstream import KUBERNETES

_TEMPLATE_LISTS = {
    "Deployment": "/apis/apps/v1/deployments",
    "StatefulSet": "/apis/apps/v1/statefulsets",
    "CronJob": "/apis/batch/v1/cronjobs",
}
_SECTIONS = ("components", "volumes", "ingress_nginx", "health_monitors", "jvms", "services", "crds", "api_services")
_CERTIFICATE = re.compile(r"^-----BEGIN CERTIFICATE-----[\0-\x7f]+?^-----END CERTIFICATE-----", re.MULTILINE)


class Survey:
    """The migrations need the Services, Pods and DaemonSets too, so the caller reads those through this. The Pods come before the DaemonSets."""

    def __init__(self, reads: Reads, jvm_containers: Collection[str], volumes: Iterable[Json], jobs: Iterable[Json]) -> None:
        self._reads = reads
        self._jvm_containers = {container.rpartition("/")[2] for container in jvm_containers}
        # Entries are keyed by their own text, so that a thousand replicas leave one.
        self._found: dict[str, dict[str, Json]] = {section: {} for section in _SECTIONS}
        self._running: set[str] = set()
        self._static_proxy_modes: dict[str, str] = {}
        self._drivers = {
            driver["metadata"]["name"]: bool(dig(driver, "spec", "seLinuxMount"))
            for driver in self._list("/apis/storage.k8s.io/v1/csidrivers")
        }
        self._volume_of_claim: dict[str, tuple[str, str]] = {}
        self._users: dict[str, dict[str, Json]] = defaultdict(dict)
        for volume in volumes:
            self._see_volume(volume)
        self._cron_job_of = {
            name_of("Job", job): f"CronJob/{job['metadata']['namespace']}/{owner['name']}"
            for job in jobs
            if (owner := objects.controller_of(job)).get("kind") == "CronJob"
        }

    def services(self) -> Iterator[Json]:
        for service in self._reads.items("/api/v1/services"):
            distribution, addresses = service["spec"].get("trafficDistribution"), service["spec"].get("externalIPs") or []
            if distribution or addresses:
                self._keep("services", subject=name_of("Service", service), traffic_distribution=distribution, external_ips=addresses)
            yield service

    def pods(self) -> Iterator[Json]:
        for pod in self._reads.items("/api/v1/pods"):
            if not objects.is_finished(pod) and not objects.is_leaving(pod):
                workload = objects.workload_of(pod)
                workload = self._cron_job_of.get(workload, workload)
                self._running.add(workload)
                self._see_spec(workload, pod["metadata"]["namespace"], pod["spec"])
                self._see_claims(workload, pod["metadata"]["namespace"], pod["spec"])
                self._see_jvms(workload, pod)
                self._see_static_proxy(pod)
            yield pod

    def daemon_sets(self) -> Iterator[Json]:
        for daemon_set in self._reads.items("/apis/apps/v1/daemonsets"):
            self._see_template("DaemonSet", daemon_set)
            yield daemon_set

    def finish(self) -> Json:
        for kind, path in _TEMPLATE_LISTS.items():
            for item in self._list(path):
                self._see_template(kind, item)
        for crd in self._list("/apis/apiextensions.k8s.io/v1/customresourcedefinitions"):
            if fault := _ca_bundle_fault(dig(crd, "spec", "conversion", "webhook", "clientConfig", "caBundle", default="")):
                self._keep("crds", subject=name_of("CustomResourceDefinition", crd), fault=fault)
        for item in self._list("/apis/networking.k8s.io/v1/ingressclasses"):
            if dig(item, "spec", "controller") == "k8s.io/ingress-nginx":
                self._keep("ingress_nginx", subject=name_of("IngressClass", item), sign="its controller is k8s.io/ingress-nginx")
        for item in self._list("/apis/apiregistration.k8s.io/v1/apiservices"):
            conditions = {condition["type"]: condition["status"] for condition in dig(item, "status", "conditions", default=[])}
            self._keep("api_services", name=item["metadata"]["name"], available=conditions.get("Available") == "True")
        self._see_proxy_config()
        shared = [list(users.values()) for users in self._users.values() if len(users) > 1]
        return {
            **{section: [entries[key] for key in sorted(entries)] for section, entries in self._found.items()},
            "csi_drivers": self._drivers,
            "static_proxy_modes": self._static_proxy_modes,
            "shared_volumes": [users for users in shared if any(user["label"] for user in users)],
        }

    def _list(self, path: str) -> Iterator[Json]:
        return self._reads.items(path, is_optional=True)

    def _keep(self, section: str, **entry: object) -> None:
        self._found[section][json.dumps(entry)] = entry

    def _see_volume(self, volume: Json) -> None:
        spec = volume["spec"]
        for kind in pod_specs.telltale_volumes([spec]):
            self._keep("volumes", subject=name_of("PersistentVolume", volume), type=kind)
        # One Pod at a time has a ReadWriteOncePod volume, and a block device is not mounted.
        is_mounted_for_many = spec.get("volumeMode") != "Block" and spec.get("accessModes") != ["ReadWriteOncePod"]
        if (claim := spec.get("claimRef")) and is_mounted_for_many and (identity := self._labelled_storage(spec)):
            self._volume_of_claim[f"{claim.get('namespace')}/{claim.get('name')}"] = (identity, volume["metadata"]["name"])

    def _labelled_storage(self, spec: Json) -> str | None:
        """Names the storage behind a PersistentVolume, since two can point at the same. None where SELinuxMount does not apply."""
        if "csi" in spec:
            return json.dumps([spec["csi"]["driver"], spec["csi"]["volumeHandle"]]) if self._drivers.get(spec["csi"]["driver"]) else None
        for kind, keys in (("iscsi", ("targetPortal", "iqn", "lun")), ("fc", ("targetWWNs", "lun", "wwids"))):
            if kind in spec:
                return json.dumps([spec[kind].get(key) for key in keys])
        migrated = [kind for kind, entry in KUBERNETES["migrated_volumes"].items() if kind in spec and self._drivers.get(entry["driver"])]
        return json.dumps(spec[migrated[0]]) if migrated else None

    def _see_template(self, kind: str, item: Json) -> None:
        workload, namespace = name_of(kind, item), item["metadata"]["namespace"]
        spec = dig(item, "spec", "jobTemplate", default=item)["spec"]["template"]["spec"]
        self._see_spec(workload, namespace, spec)
        # Admission can add labels to a Pod, so a running one is the better witness.
        if workload not in self._running:
            self._see_claims(workload, namespace, spec)

    def _see_spec(self, workload: str, namespace: str, spec: Json) -> None:
        for kind in pod_specs.telltale_volumes(spec.get("volumes") or []):
            self._keep("volumes", subject=workload, type=kind)
        for container in spec["containers"]:
            # Elsewhere it is the control plane of a hosted cluster.
            if namespace == "kube-system" and (component := pod_specs.component(container)):
                self._keep("components", subject=workload, **component)
            if pod_specs.is_ingress_nginx(container):
                self._keep("ingress_nginx", subject=workload, sign=f"it runs {container.get('image')}")
            if pod_specs.is_health_monitor(container):
                self._keep("health_monitors", subject=workload)

    def _see_claims(self, workload: str, namespace: str, spec: Json) -> None:
        for volume in spec.get("volumes") or []:
            if claimed := self._volume_of_claim.get(f"{namespace}/{dig(volume, 'persistentVolumeClaim', 'claimName')}"):
                for label in pod_specs.mount_labels(spec, volume["name"]):
                    user = {"volume": claimed[1], "workload": workload, "node": spec.get("nodeName"), "label": label}
                    self._users[claimed[0]][json.dumps(user)] = user

    def _see_jvms(self, workload: str, pod: Json) -> None:
        seen = pod_specs.containers_with_ids(pod, self._jvm_containers) if self._jvm_containers else set()
        for container in pod_specs.containers(pod["spec"]):
            # An ordinary init container has ended before anyone resizes it.
            if container not in pod["spec"]["containers"] and container.get("restartPolicy") != "Always":
                continue
            if sign := "the node saw it running" if container["name"] in seen else pod_specs.jvm_sign(container):
                restarts = pod_specs.restarts_on_memory_resize(container)
                self._keep("jvms", subject=workload, container=container["name"], sign=sign, restarts=restarts)

    def _see_static_proxy(self, pod: Json) -> None:
        if (objects.resident_id(pod) or "").startswith("static/kube-system/"):
            for mode in filter(None, map(pod_specs.proxy_mode, pod["spec"]["containers"])):
                self._static_proxy_modes[pod["spec"]["nodeName"]] = mode

    def _see_proxy_config(self) -> None:
        """A kube-proxy without a config file has its gates in its flags, which are seen with its Pods."""
        with self._reads.attempt("kube-proxy"):
            try:
                installation = daemon_sets.load(self._reads.api)
            except Refusal as refusal:
                if refusal.finding == "file.unreadable":
                    self._reads.unread["kube-proxy's gates"] = refusal.evidence
                return
            if not installation or not installation.config_map:
                return
            subject, gates = name_of("ConfigMap", installation.config_map), installation.config.get("featureGates") or {}
            if isinstance(gates, dict):
                self._keep(
                    "components", subject=subject, program="kube-proxy", version=None, gates=sorted(gates), flags=[], gate_values=gates
                )
            else:
                self._reads.unread["kube-proxy's gates"] = f"{subject}: featureGates has to be a mapping"


def _ca_bundle_fault(encoded: str) -> str | None:
    """Judges it as the API server does: one certificate that parses is enough. An empty bundle is valid: it means the system's own CAs."""
    text = readable(base64.b64decode(encoded))
    for block in _CERTIFICATE.findall(text):
        with contextlib.suppress(ssl.SSLError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=block)
            return None
    if not encoded:
        return None
    return "holds only white space" if text.isspace() else "holds no certificate"
