"""containerd 1.x to 2.x."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from ....module_utils import versions
from ....module_utils.containerd import unit
from ...model.edits import Edit
from ...model.facts import HostFacts
from ...model.findings import Finding
from ...model.nested import Json, dig
from ...model.node import Node, Operation
from ...model.reading import Reading
from ...model.releases import CONTAINERD
from ...model.settings import Settings
from ...model.target import Target
from ...model.work import Action, Change, Disruption
from .. import runtime_driver
from ..parts import Job, Parts, Preparation
from ..protocol import ClusterPart, Course, Migration, Remedy, ReportPart
from . import artifacts, checks, diffs, drift, parts, work
from .facts import describe_config

# Up to 2.27 Kubespray adds the algorithm itself, and from 2.28 on its own table has it.
_ALGORITHM = "{{ 'sha256:' if containerd_archive_checksums.amd64.values() | first is match('sha256:') else '' }}"


class Containerd(Migration, ClusterPart, ReportPart):
    name = label = "containerd"
    disruption = Disruption.RESTART
    settings = ("containerd_source", "containerd_config_version")
    is_in_every_snapshot = True
    describe = staticmethod(describe_config)
    state = staticmethod(checks.state)
    findings = staticmethod(checks.findings)
    rollback_findings = staticmethod(checks.rollback_findings)

    def cluster_findings(
        self, cluster: Json, settings: Settings, decision: Any, action: Action, changes: list[Change]
    ) -> Iterator[Finding]:
        for version in sorted({str(change.goal) for change in changes}) if action == "migrate" else ():
            yield from checks.support_findings(version, date.today())

    def course(self, target: Target) -> Course:
        course = super().course(target)
        # Where a package's program was only set aside, a rollback arrives at whatever the package has become since.
        origin = target.facts["containerd"]["package_version"] or course.origin
        return replace(course, current=target.runtime_version, goal=target.settings.containerd_version, origin=origin)

    def change(self, target: Target, action: Action, change: Change) -> Change:
        if action != "migrate":
            return change
        is_repair = drift.runs_2x(target) and not (target.interrupted and self.name in target.interrupted.migrations)
        if is_repair:
            # A restore restarts containerd, and so arrives at what the node would have started.
            before = drift.next_version(target) or change.before
            origin = change.origin if self.course(target).can_roll_back else before
            change = replace(change, origin=origin, before=before, goal=work.goal_of(target))
        goal = str(change.goal)
        installs = [target.settings.containerd_source, work.path(target, goal), work.upgrades_runc(target, goal)]
        approved = [target.facts["diffs"][self.name], target.runtime_version, *installs]
        return replace(change, details=work.describe(target, goal, is_repair), approved=approved)

    def edits(self, facts: HostFacts) -> Any:
        return [facts["diffs"][self.name], dig(facts, "containerd", "running", "version")]

    def preparation(self, job: Job) -> Preparation:
        return parts.preparation(job)

    def parts(self, job: Job, reading: Reading) -> Parts:
        edits = runtime_driver.after_undo_of_one(job) if job.is_undo else parts.editing(job, reading)
        return Parts(drained=parts.lock_waits(job), edits=edits, checks=parts.verifying(job), health={"runtime_version": job.goal})

    def verify(self, job: Job, facts: HostFacts) -> Iterator[str]:
        running = facts["containerd"]["running"] or {}
        if job.goal not in (None, running.get("version")):
            yield f"CRI is served by {running.get('version', 'nothing')}, not by {job.goal}"
        if not job.is_undo and (problem := drift.of_program(facts["containerd"])):
            yield problem
        had = None if job.is_undo else job.change.details.open_files
        if had and running.get("open_files") not in (None, had):
            yield f"Pods get the open-files limit {running['open_files']}, and had {had}"

    def finalize_node(self, node: Node, facts: HostFacts, run: str) -> list[Operation]:
        running, staged = dig(facts, "containerd", "running", "version"), facts["containerd"]["staged"]
        # A newer release has been staged for a roll that is yet to come.
        if not staged or not running or any(versions.older(running, versions.plain(name)) for name in staged):
            return []
        return [Operation("Remove the staged releases", "unstage")]

    def more_diffs(self, target: Target, change: Change) -> list[str]:
        return diffs.of_programs_and_unit(target, change)

    def more_edits(self, reading: Reading, settings: Settings) -> list[tuple[str | None, Edit]]:
        edits = []
        if drop_in := reading.facts["containerd"]["drop_ins"].get(settings.containerd_source):
            edits.append(Edit(unit.DROP_IN, None, drop_in.encode()))
        if settings.containerd_source == "tarball":
            edits += [Edit(path, None, text.encode()) for path, text in reading.facts["containerd"]["path_files"].items()]
            edits.append(Edit(f"{unit.INSTALL_FOLDER}/containerd", after=b"", is_secret=True))
        return [(None, edit) for edit in edits]

    def runs(self, target: Target) -> Json:
        return {
            self.name: target.runtime_version if target.runs_containerd else None,
            "runc": dig(target.facts, "containerd", "running", "runc"),
        }

    def remedy(self, wanted: str | None, hosts: list[Json], settings: Settings) -> Remedy:
        if not wanted:
            return Remedy()
        return Remedy(kubespray=kubespray_variables(wanted, hosts, settings.artifact_dir), image=[f"containerd: {wanted}"])


def kubespray_variables(version: str, hosts: list[Json], artifact_dir: str | None) -> list[str]:
    """Returns the variables with which Kubespray's next run installs the same containerd. They suit its releases from 2.24 on.

    Kubespray looks the checksum up in a table that ends with its own release, and has a static build only from 2.29 on.
    """
    lines = [f'containerd_version: "{version}"']
    floor = CONTAINERD["glibc"].get(versions.line(version))
    if not floor:
        return lines
    is_static = any(versions.older(facts["system"]["glibc"], floor) for facts in hosts)
    if is_static:
        folder = "{{ github_url | default('https://github.com') }}/containerd/containerd/releases/download/v" + version
        lines.append(f'containerd_download_url: "{folder}/containerd-static-{version}-linux-{{{{ image_arch }}}}.tar.gz"')
    machines = {facts["system"]["architecture"] for facts in hosts}
    checksum = None
    if artifact_dir and len(machines) == 1 and machines <= set(CONTAINERD["architectures"]):
        checksum = artifacts.stated_checksum(artifact_dir, artifacts.tarball_name(version, machines.pop(), "" if is_static else floor))
    # get_url takes the address of a checksum too.
    checksum = checksum or "{{ containerd_download_url }}.sha256sum"
    return [*lines, f'containerd_archive_checksum: "{_ALGORITHM}{checksum}"']
