"""Every reference to an API object for which the kubelet rejects a static Pod."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.nested import Json, dig
from .pod import containers

_ACCEPTED_VOLUMES = frozenset(
    "hostPath emptyDir downwardAPI image nfs fc gitRepo flocker quobyte awsElasticBlockStore azureDisk "
    "gcePersistentDisk photonPersistentDisk portworxVolume vsphereVolume".split()
)
_ACCEPTED_WITHOUT_SECRET = frozenset("cephfs cinder flexVolume iscsi rbd scaleIO storageos".split())
_CONVERTIBLE = frozenset(
    ["service account", "image pull secret", "envFrom secretRef", "envFrom configMapRef", "env secretKeyRef", "env configMapKeyRef"]
    + ["secret volume", "configMap volume", "projected secret", "projected configMap"]
)


@dataclass(frozen=True)
class Reference:
    place: str
    kind: str

    @property
    def is_convertible(self) -> bool:
        return self.kind in _CONVERTIBLE

    def __str__(self) -> str:
        return f"{self.kind} ({self.place})"


def find(spec: Json) -> list[Reference]:
    found = [Reference(str(spec[key]), "service account") for key in ("serviceAccountName", "serviceAccount") if spec.get(key)][:1]
    found += [Reference(entry["name"], "image pull secret") for entry in spec.get("imagePullSecrets") or [] if dig(entry, "name")]
    for container in containers(spec):
        found += _in_environment(container)
    found += [Reference(str(dig(claim, "name")), "resource claim") for claim in spec.get("resourceClaims") or []]
    for volume in spec.get("volumes") or []:
        found += _in_volume(volume)
    return found


def _in_environment(container: Json) -> Iterator[Reference]:
    for source in container.get("envFrom") or []:
        yield from (
            Reference(f"container {container.get('name')}", f"envFrom {key}")
            for key in ("secretRef", "configMapRef")
            if dig(source, key, "name")
        )
    for variable in container.get("env") or []:
        keys = (key for key in ("secretKeyRef", "configMapKeyRef") if dig(variable, "valueFrom", key, "name"))
        yield from (Reference(f"variable {variable.get('name')}", f"env {key}") for key in keys)


def _in_volume(volume: Json) -> Iterator[Reference]:
    for kind, source in volume.items():
        if kind == "name" or source is None or kind in _ACCEPTED_VOLUMES:
            continue
        if kind == "projected":
            parts = (
                part
                for entry in source.get("sources") or []
                for part, value in entry.items()
                if part != "downwardAPI" and value is not None
            )
            yield from (Reference(str(volume.get("name")), f"projected {part}") for part in parts)
        elif kind not in _ACCEPTED_WITHOUT_SECRET or dig(source, "secretRef", "name"):
            yield Reference(str(volume.get("name")), f"{kind} volume")
