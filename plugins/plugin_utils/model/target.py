"""What a check looks at."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...module_utils import versions
from ...module_utils.distributions import distributions
from ...module_utils.distributions.distribution import Distribution
from .facts import HostFacts, NodeFacts
from .findings import Finding, finding
from .history import History
from .nested import Json, dig
from .progress import Progress
from .settings import Settings


@dataclass(frozen=True)
class Target:
    """A host, the Node that it is, and their surroundings."""

    host: str
    name: str
    facts: HostFacts
    node: NodeFacts
    cluster: Json
    settings: Settings
    # By migration, what it has decided for the whole cluster.
    decisions: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def progress(self) -> Progress | None:
        return Progress.from_json(self.node["progress"]) if self.node["progress"] else None

    @cached_property
    def history(self) -> History:
        return History.from_json(self.node["history"])

    @property
    def interrupted(self) -> Progress | None:
        """The record of a run that has not finished this node."""
        return self.progress if self.progress and self.progress.phase != "done" else None

    def origin_of(self, migration: str) -> str | None:
        """Returns what the node ran before refit, as recorded. An interrupted rollback may have emptied the journal already."""
        if self.interrupted and migration in self.interrupted.migrations:
            return self.interrupted.origin.get(migration)
        return self.facts["journal"]["origins"].get(migration)

    @property
    def distribution(self) -> type[Distribution]:
        return distributions.BY_NAME[self.facts["distribution"]["name"]]

    @property
    def runs_containerd(self) -> bool:
        return self.node["runtime"].startswith("containerd:")

    @property
    def runtime_version(self) -> str:
        """The daemon's own word comes first, since a Node's status lags behind a change."""
        return versions.plain(dig(self.facts, "containerd", "running", "version") or self.node["runtime"])

    def finding(self, finding_id: str, evidence: str) -> Finding:
        return finding(finding_id, self.name, evidence)

    def refusals(self, migration: str) -> Iterator[Finding]:
        return (self.finding(refusal["id"], refusal["evidence"]) for refusal in self.facts["refusals"].get(migration, []))
