"""Nodes and Pods for a control plane that has no kubelets."""

import contextlib
import secrets
import threading

import yaml

from lab.process import wait_until
from plugins.plugin_utils.api.errors import ApiError

READY = [{"type": "Ready", "status": "True"}]
ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_PLURALS = {
    "ValidatingAdmissionPolicy": "validatingadmissionpolicies",
    "ValidatingAdmissionPolicyBinding": "validatingadmissionpolicybindings",
}
LOCK = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/refit"
APPROVAL = "/api/v1/namespaces/kube-system/configmaps/refit-approval"
PLAN = "/api/v1/namespaces/kube-system/configmaps/refit-plan"


class Cluster:
    def __init__(self, api):
        self.api = api
        self.namespace = f"test-{secrets.token_hex(3)}"
        self.pods = f"/api/v1/namespaces/{self.namespace}/pods"
        self._owned = []
        api.create("/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        wait_until("the service account", lambda: api.find(f"/api/v1/namespaces/{self.namespace}/serviceaccounts/default"))

    def add(self, collection, body):
        self._owned.append(f"{collection}/{body['metadata']['name']}")
        return self.api.request("POST", collection, body)

    def add_node(self, name, boot_id="boot", **spec):
        info = {"bootID": boot_id, "kernelVersion": "6.1.0", "kubeletVersion": "v1.34.3", "containerRuntimeVersion": "containerd://1.7.24"}
        status = {"conditions": READY, "nodeInfo": info, "allocatable": {"cpu": "4", "memory": "8Gi", "pods": "100"}}
        self.add("/api/v1/nodes", {"metadata": {"name": name, "labels": {"kubernetes.io/os": "linux"}}, "spec": spec, "status": status})

    def add_pod(self, name, node, owner="Job", labels=None, **spec):
        """An owner of a kind that the cluster does not serve keeps the garbage collector away."""
        owners = [{"apiVersion": "example.org/v1", "kind": owner, "name": name, "uid": name, "controller": True}] if owner else []
        spec = {"nodeName": node, "containers": [{"name": "main", "image": "none"}], "restartPolicy": "OnFailure", **spec}
        self.report_ready(
            self.api.request("POST", self.pods, {"metadata": {"name": name, "labels": labels, "ownerReferences": owners}, "spec": spec})
        )

    def add_budget(self, name, labels, minimum):
        collection = f"/apis/policy/v1/namespaces/{self.namespace}/poddisruptionbudgets"
        self.add(collection, {"metadata": {"name": name}, "spec": {"minAvailable": minimum, "selector": {"matchLabels": labels}}})
        wait_until("the budget's status", lambda: self.api.get(f"{collection}/{name}")["status"].get("currentHealthy"))

    def add_unplaced_deployment(self, name, **spec):
        template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "none"}], **spec}}
        body = {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": name}}, "template": template}}
        self.add(f"/apis/apps/v1/namespaces/{self.namespace}/deployments", body)

    def add_deployment(self, name, **spec):
        """Waits until the real scheduler has placed its one Pod, and returns that."""
        self.add_unplaced_deployment(name, **spec)
        selectors = {"labelSelector": f"app={name}", "fieldSelector": "spec.nodeName!="}
        return wait_until(f"the Pod of {name}", lambda: next(self.api.items(self.pods, **selectors), None), 60)

    @contextlib.contextmanager
    def policy(self, text, is_in_force):
        """Has the ValidatingAdmissionPolicy and its binding in `text` hold. `is_in_force` makes a dry run that they refuse."""
        items = list(yaml.safe_load_all(text))
        paths = [f"{ADMISSION}/{_PLURALS[item['kind']]}" for item in items]

        def is_refused():
            try:
                is_in_force(self.api.as_dry_run())
            except ApiError as error:
                return "ValidatingAdmissionPolicy" in str(error)
            return False

        for path, item in zip(paths, items, strict=True):
            self.api.create(path, item)
        try:
            wait_until("the policy to hold", is_refused, 60)
            yield
        finally:
            for path, item in zip(paths, items, strict=True):
                self.api.delete(f"{path}/{item['metadata']['name']}")
            wait_until("the policy to end", lambda: not is_refused(), 60)

    def node(self, name):
        return self.api.get(f"/api/v1/nodes/{name}")

    def pod_names(self):
        return sorted(pod["metadata"]["name"] for pod in self.api.items(self.pods))

    def report(self, path, **status):
        self.api.request("PATCH", f"{path}/status", {"status": status})

    def report_ready(self, pod):
        self.report(path_of(pod), phase="Running", conditions=READY)

    @contextlib.contextmanager
    def kubelets(self, start_pods=False):
        """Confirms that deleted Pods have ended, and on request that new ones run."""

        def sync():
            for pod in self.api.items("/api/v1/pods"):
                with contextlib.suppress(ApiError):
                    if "deletionTimestamp" in pod["metadata"]:
                        self.api.delete(path_of(pod), gracePeriodSeconds=0)
                    elif start_pods and pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
                        self.report_ready(pod)

        with repeating(sync):
            yield

    def clear(self):
        for path in [LOCK, PLAN, APPROVAL, *self._owned]:
            self.api.delete(path)
        for pod in self.api.items("/api/v1/pods"):
            self.api.delete(path_of(pod), gracePeriodSeconds=0)


def path_of(pod):
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


@contextlib.contextmanager
def repeating(step, interval=0.2):
    stop = threading.Event()

    def loop():
        while not stop.wait(interval):
            step()

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
