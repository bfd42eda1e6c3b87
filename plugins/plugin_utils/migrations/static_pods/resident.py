"""A static Pod on a node: its manifest, and what refit remembers of it."""

from functools import cached_property

from ...model.nested import Json, dig
from ...model.reading import Reading
from . import objects, original, records
from . import pod as pods
from .manifest import Manifest


class Resident:
    def __init__(self, manifest: Manifest, reading: Reading) -> None:
        self.manifest = manifest
        self.records = records.load(reading, manifest.pod)
        self.record_path = records.path_of(manifest.pod, pods.revision(manifest.pod))
        self.record = self.records.get(self.record_path)
        self.altered_copies: list[str] = reading.facts["manifests"]["records"].get(self.record_path, [])

    @cached_property
    def original(self) -> Json:
        """What a conversion starts from."""
        return original.of(self.manifest.pod, self.record) if self.record else self.manifest.pod

    @property
    def sources(self) -> list[Json]:
        """Those of a Pod that is converted already have a `seal`."""
        if self.manifest.references:
            return objects.sources(self.original)
        return self.record.sources if self.record else []

    @property
    def next_revision(self) -> int:
        return max((record.revision for record in self.records.values()), default=0) + 1

    @property
    def accepted(self) -> list[str]:
        """A new reference needs its own consent."""
        return self.record.accepted if self.record and not self.manifest.references else []


def changed_sources(sources: list[Json], seals: dict[str, str | None]) -> list[str]:
    """The IDs of the objects that no longer match their copies. `seals` has today's, by use."""
    return [source["id"] for source in sources if source["seal"] is None or source["seal"] != seals[objects.use_id(source)]]


def expectation(pod: Json) -> Json:
    """What the runtime shows once the Pod runs."""
    return {
        "namespace": pods.namespace(pod),
        "name": str(pod["metadata"]["name"]),
        "revision": pods.revision(pod),
        "containers": [str(dig(container, "name")) for container in pod["spec"].get("containers") or []],
        "may_finish": pod["spec"].get("restartPolicy") in ("Never", "OnFailure"),
    }
