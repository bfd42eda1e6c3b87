"""What an upgrade check looks at, and how the target version sets a finding's severity."""

from dataclasses import dataclass, replace
from functools import cached_property

from ..model.findings import Finding, finding
from ..model.nested import Json, dig
from ..model.target import Target
from . import upstream
from .uninspected import Uninspected


@dataclass(frozen=True)
class Estate:
    cluster: Json
    # The Nodes whose hosts were read.
    inspected: list[Target]
    uninspected: list[Uninspected]
    wanted: str

    @cached_property
    def kubelets(self) -> dict[str, Json | None]:
        """By Node name, the settings on each host that was read, and those that the other kubelets have told."""
        told = {node.name: node.kubelet for node in self.uninspected if node.kubelet}
        return {**told, **{node.name: node.facts["kubelet"] for node in self.inspected}}

    @property
    def survey(self) -> Json:
        return dict(self.cluster["upgrade"])

    @cached_property
    def api_servers(self) -> list[int]:
        versions = [item["version"] for item in self.survey["components"] if item["program"] == "kube-apiserver"]
        return sorted(filter(None, map(upstream.minor, [self.cluster["version"], *versions])))

    @property
    def current(self) -> int:
        return self.api_servers[0]

    @property
    def target(self) -> int:
        """A cluster that is past the wanted version is judged by its own."""
        return max(upstream.number(self.wanted), self.current)

    def has_read(self, name: str) -> bool:
        return name not in self.cluster["unread"]

    def finding(self, finding_id: str, subject: str, evidence: str, release: str | None = None, patch: str | None = None) -> Finding:
        """What only comes after the target is one step less severe."""
        item = replace(finding(finding_id, subject, evidence), patch=patch)
        if release:
            item = replace(item, release=release, provisional=upstream.is_provisional(release))
            if upstream.number(release) > self.target:
                item = replace(item, severity="warning" if item.severity == "blocker" else "info")
        return item


def gate(kubelet: Json | None, name: str) -> bool | None:
    """As a kubelet with these settings has it set, if it does."""
    value: bool | None = dig(kubelet, "feature_gates", name)
    return value
