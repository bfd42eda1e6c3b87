"""The volumes that are attached to one node. A node that goes down before a detach holds its volume for minutes."""

import hashlib

from ..model.nested import Json, dig
from . import objects
from .client import Api

_CSI = "kubernetes.io/csi/"


class Attachments:
    """The API cannot select VolumeAttachments by node, so each is asked for by the name that Kubernetes derives from its volume."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: set[str] = set()

    def note(self, node: Json) -> None:
        """Remembers the Node's volumes, since its status drops one as the detach begins."""
        attached = [volume["name"] for volume in dig(node, "status", "volumesAttached", default=[])]
        for volume in attached + dig(node, "status", "volumesInUse", default=[]):
            if volume.startswith(_CSI):
                driver, _caret, handle = volume.removeprefix(_CSI).partition("^")
                self._names.add("csi-" + hashlib.sha256(f"{handle}{driver}{node['metadata']['name']}".encode()).hexdigest())

    def left(self, staying: list[Json]) -> list[str]:
        """Returns the PersistentVolumes that are still attached, and that none of the staying Pods uses."""
        volumes = set()
        for name in self._names:
            for item in self._api.items("/apis/storage.k8s.io/v1/volumeattachments", fieldSelector=f"metadata.name={name}"):
                volumes.add(dig(item, "spec", "source", "persistentVolumeName"))
        volumes.discard(None)
        for pod in [pod for pod in staying if volumes and not objects.is_finished(pod)]:
            for claim in objects.claims_of(pod):
                found = self._api.find(f"/api/v1/namespaces/{pod['metadata']['namespace']}/persistentvolumeclaims/{claim}")
                volumes.discard(dig(found, "spec", "volumeName"))
        return sorted(volumes)
