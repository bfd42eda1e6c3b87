"""Static Pods from references to the API to files on the host."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ....module_utils import sandboxes
from ....module_utils.errors import Refusal
from ....module_utils.probes.kubelet import settings_files
from ....module_utils.probes.static_pods import FOLDER, RECORDS
from ...api.client import Api
from ...api.reads import Reads
from ...formats import kubelet
from ...model.edits import Edit
from ...model.facts import HostFacts
from ...model.findings import CATALOGUE, Finding, waiver_for
from ...model.nested import Json
from ...model.node import Operation
from ...model.reading import Reading
from ...model.settings import Settings
from ...model.target import Target
from ...model.work import Action, Change, Disruption
from ..parts import Call, Job, Part, Parts, Session, after
from ..protocol import ClusterPart, Migration, Remedy, ReportPart
from . import checks, gate, manifest, node_plan, resident, sources
from .facts import describe_pods

_RESTART = "Restart the kubelet"


@dataclass(frozen=True)
class Details:
    kubelet_version: str | None
    # The IDs of findings.
    waived: list[str]
    # The manifests that are converted, the mirrors that the health check waits for, and the manifests whose Pods have none or may finish.
    manifests: list[str]
    new_pods: list[str]
    unwatched: list[str]


class StaticPods(Migration, ClusterPart, ReportPart):
    name = "static_pods"
    label = "static Pods"
    disruption = Disruption.NONE
    describe = staticmethod(describe_pods)
    state = staticmethod(checks.state)
    findings = staticmethod(checks.findings)

    def describe_cluster(self, reads: Reads, services: list[Json], hosts: dict[str, Json]) -> Json:
        return {"sources": sources.for_snapshot(reads.api, hosts)} if hosts else {}

    def renew_cluster(self, reads: Reads, earlier: Json, hosts: dict[str, Json]) -> Json:
        return {"sources": {**earlier.get("sources", {}), **sources.for_snapshot(reads.api, hosts)}}

    def rollback_findings(self, target: Target, goal: str | None) -> Iterable[Finding]:
        # Without the API a rollback is a repair, which a Pod that it stops must not hold up.
        return checks.rollback_findings(target) if target.cluster else ()

    def change(self, target: Target, action: Action, change: Change) -> Change:
        if action != "rollback":
            due = [[pod["path"], pod.get("outline")] for pod in target.facts["static_pods"] if checks.is_due(target, pod)]
            approved = [target.facts["diffs"][self.name], due, target.settings.static_pod_copy_image]
            return replace(change, details=_details(target), approved=approved)
        return replace(
            change, leaving_pods=tuple(checks.resident_id(target, pod) for pod in target.facts["static_pods"] if pod["converted"])
        )

    def edits(self, facts: HostFacts) -> Any:
        return [facts["diffs"][self.name], [[pod["path"], pod.get("outline")] for pod in facts["static_pods"] if pod["sources"]]]

    def parts(self, job: Job, reading: Reading) -> Parts:
        work = job.work
        if job.is_undo:
            restart = Call(_RESTART, partial(_restart_after_undo, reading.facts["manifests"]["kubelet_files"], work.is_resumed))
            return Parts(edits=[] if work.stops_kubelet else [restart])
        edits = _conversion(job, reading)
        edited = after(reading, edits)
        parts = Parts(edits=edits, checks=_wait(job, edited), new_pods=job.change.details.new_pods)
        if not work.stops_kubelet and _owes_restart(job, edited):
            return replace(parts, running=[Operation(_RESTART, "restart_kubelet")])
        return parts

    def verify(self, job: Job, facts: HostFacts) -> Iterator[str]:
        for pod in [] if job.is_undo else facts["static_pods"]:
            if pod["references"]:
                yield f"a static Pod refers to the API again; something else manages {pod['path']}"
            # The others have stayed ready through the soak, as part of the node's health.
            is_unwatched = pod["converted"] and pod["path"] in job.change.details.unwatched
            if is_unwatched and (reason := sandboxes.not_running(pod, job.work.node, facts["manifests"]["sandboxes"] or [])):
                yield reason

    def finalize_cluster(self, api: Api, settings: Settings, check_mode: bool) -> str:
        return gate.remove_from_kubeadm(api, check_mode)

    def more_diffs(self, target: Target, change: Change) -> list[str]:
        """The copies are only named, since their content can be secret."""
        converted = [pod for pod in target.facts["static_pods"] if pod["references"] and pod.get("sources")]
        return [
            f"+++ {FOLDER}/{pod['namespace']}_{pod['name']}/ (with a record in {RECORDS}/)\n"
            + "".join(f"+what the Pod uses of {source['id']}\n" for source in pod["sources"])
            for pod in converted
        ]

    def more_edits(self, reading: Reading, settings: Settings) -> list[tuple[str | None, Edit]]:
        """A refresh of its copies gives a converted manifest a new revision."""
        try:
            manifests = manifest.load_all(reading, kubelet.settings(reading)["static_pod_path"]).manifests
        except Refusal:
            return []
        return [(item.path, Edit(item.path, b"", b"", is_secret=True)) for item in manifests if not item.references]

    def occasions(self, change: Change) -> Iterable[str | None]:
        details: Details = change.details
        return details.manifests

    def runs(self, target: Target) -> Json:
        return {"static_pods_with_references": sum(bool(pod["references"]) for pod in target.facts["static_pods"])}

    def remedy(self, wanted: str | None, hosts: list[Json], settings: Settings) -> Remedy:
        return Remedy(image=["static Pods: the manifests and their host files, as the nodes have them after the run"])


def _conversion(job: Job, reading: Reading) -> list[Part]:
    details: Details = job.change.details
    request = node_plan.Request(details.kubelet_version, job.settings.static_pod_copy_image, details.waived)
    plan = node_plan.build(reading, kubelet.settings(reading)["static_pod_path"], partial(sources.read, job.api), request)
    return [*node_plan.operations(plan, reading, job.work.run)]


def _owes_restart(job: Job, reading: Reading) -> bool:
    """Whether the kubelet's own files are edited. An interrupted run may have done that, and never have restarted it."""
    facts = reading.facts
    own_files = {*settings_files(facts["kubelet"]), facts["manifests"]["credentials"]["target"]}
    return bool(own_files & reading.edited) or (job.work.is_resumed and not job.work.restarts)


def _wait(job: Job, reading: Reading) -> list[Part]:
    """Waits for the revisions that the manifests have once they are written."""
    manifests = manifest.load_all(reading, kubelet.settings(reading)["static_pod_path"]).manifests
    details: Details = job.change.details
    # A Pod without copies has no revision, so only its UID tells it from the one before.
    old_uids = [sandbox["uid"] for sandbox in reading.facts["manifests"]["sandboxes"] or []]
    pods = [
        {**resident.expectation(item.pod), "replaces": old_uids if item.path in reading.edited else []}
        for item in manifests
        if item.path in reading.edited or (job.work.is_resumed and item.path in details.manifests)
    ]
    arguments = {"node": job.work.node, "pods": pods, "timeout": job.settings.verify_timeout}
    return [Operation("Wait until the new Pods run", "static_pods_wait", arguments)] if pods else []


def _restart_after_undo(kubelet_files: list[str], is_resumed: bool, session: Session) -> None:
    """Restarts the kubelet if its own files are back. Without its override of the gate, it would reject the old manifests."""
    if is_resumed or set(kubelet_files) & set(session.results["restore"]["paths"]):
        session.node.visit([Operation(_RESTART, "restart_kubelet")])


def _details(target: Target) -> Details:
    continues = bool(target.interrupted and target.interrupted.action == "migrate")
    pods = [pod for pod in target.facts["static_pods"] if checks.is_due(target, pod) or (continues and pod["converted"])]
    watched = [pod for pod in pods if not pod.get("may_finish") and not checks.why_no_mirror(target, pod)]
    return Details(
        kubelet_version=target.node["kubelet"],
        waived=[name for name in CATALOGUE if name.startswith("static_pods.") and waiver_for(name, target.name, target.settings.waivers)],
        manifests=[pod["path"] for pod in pods],
        new_pods=[checks.resident_id(target, pod) for pod in watched],
        unwatched=[pod["path"] for pod in pods if pod not in watched],
    )
