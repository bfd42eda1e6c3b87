"""What a check looks at."""

from collections.abc import Iterator
from dataclasses import dataclass

from .findings import finding
from .nested import Json


@dataclass(frozen=True)
class Target:
    """A host, the Node that it is, and their surroundings."""

    host: str
    name: str
    facts: Json
    node: Json
    cluster: Json
    settings: Json

    @property
    def runs_containerd(self) -> bool:
        return bool(self.node["runtime"].startswith("containerd:"))

    def finding(self, finding_id: str, evidence: str) -> Json:
        return finding(finding_id, self.name, evidence)

    def refusals(self, migration: str) -> Iterator[Json]:
        return (self.finding(refusal["id"], refusal["evidence"]) for refusal in self.facts["refusals"][migration])
