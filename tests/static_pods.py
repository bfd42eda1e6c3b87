"""A node image with static Pods, driven as the module and an assessment drive one."""

import json

import yaml

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.migrations.static_pods import node_plan, sources
from plugins.plugin_utils.migrations.static_pods.objects import Content
from plugins.plugin_utils.plan import node_facts
from tests import snapshots
from tests.images import CASES, Image

MANIFESTS = "/etc/kubernetes/manifests"
MANIFEST = f"{MANIFESTS}/pod.yaml"
COPIES = "/var/lib/refit-static-pods"
WRAPPER = ["static_pods.shell_wrapper", "static_pods.shell_unconfirmed"]


def secret(name="s", uid="uid", **values):
    return {"kind": "Secret", "metadata": {"name": name, "uid": uid}, "stringData": values}


def config_map(name="m", **values):
    return {"kind": "ConfigMap", "metadata": {"name": name}, "data": values}


def pod(container=None, name="p", **spec):
    main = {"name": "c", "image": "i", **(container or {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [main], **spec}}


def mounting(volume, **spec):
    return pod({"volumeMounts": [{"name": "v", "mountPath": "/v"}]}, volumes=[{"name": "v", **volume}], **spec)


def from_secret(name, key="key", **selector):
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": "s", "key": key, **selector}}}


class Node(Image):
    def __init__(self, root):
        super().__init__(Image.of_lab_node(root).root)
        (self / f"{MANIFESTS}/agent.yaml").unlink()
        self.objects, self.forbidden, self.version = [], [], "1.35.0"

    def put(self, manifest, *objects):
        self.write(MANIFEST, manifest if isinstance(manifest, str | bytes) else yaml.safe_dump(manifest, sort_keys=False))
        self.objects = list(objects)
        return self

    def put_case(self, name):
        folder = CASES / "static-pods" / name
        if (folder / "root").exists():
            Image(self.root, folder / "root")
        objects = yaml.safe_load((folder / "objects.yaml").read_text()) if (folder / "objects.yaml").exists() else []
        return self.put((folder / "pod.yaml").read_text(), *objects)

    @property
    def text(self):
        return (self / MANIFEST).read_text()

    @property
    def spec(self):
        return yaml.safe_load(self.text)["spec"]

    def copies(self, volume):
        """Mode and content by path."""
        folder = self / next(item["hostPath"]["path"] for item in self.spec["volumes"] if item["name"] == volume)
        return {
            str(path.relative_to(folder)): (path.stat().st_mode & 0o7777, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
        }

    def contents(self, object_ids):
        given = {f"{item['kind']}/{item['metadata'].get('namespace', 'default')}/{item['metadata']['name']}": item for item in self.objects}
        return {name: Content.of(given[name]) if name in given else None for name in object_ids if name not in self.forbidden}

    def plan(self, *waivers):
        return node_plan.build(self.read(), MANIFESTS, self.contents, node_plan.Request(self.version, None, waivers))

    def convert(self, *waivers, run="run"):
        planned = self.plan(*waivers)
        self.apply(planned.removals, "static_pods", run)
        self.apply(planned.edits(), "static_pods", run)
        return planned

    def refusal(self, *waivers):
        """Also checks that an assessment, which has no values, foresees it."""
        try:
            self.plan(*waivers)
        except Refusal as refusal:
            assert refusal.evidence in [item.evidence for item in self.assess().findings if item.id == refusal.finding]
            return str(refusal)
        raise AssertionError("it was not refused")

    def snapshot(self):
        snapshot = snapshots.of_two_nodes(self)
        del snapshot["hosts"]["host-b"], snapshot["cluster"]["nodes"]["b"]
        snapshot["cluster"]["nodes"]["a"]["kubelet"] = self.version
        pods = node_facts.describe(self.read())["static_pods"]
        snapshot["cluster"]["sources"] = sources.describe(pods, self.contents(source["id"] for item in pods for source in item["sources"]))
        return json.loads(json.dumps(snapshot))

    def assess(self, *waivers):
        return snapshots.run(self.snapshot(), migrations="static_pods", waivers=dict.fromkeys(waivers, "a test"))

    def state(self, *waivers):
        return self.assess(*waivers).nodes["a"]["static_pods"]

    def findings(self):
        return {item.id.removeprefix("static_pods."): item.evidence for item in self.assess().findings}
