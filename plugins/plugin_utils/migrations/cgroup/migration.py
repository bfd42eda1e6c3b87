"""cgroup v1 to v2, with the kubelet and the runtime on the systemd driver."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ....module_utils.boot import entry_files
from ....module_utils.distributions import distributions, plain
from ....module_utils.errors import RefitError
from ....module_utils.runtimes import runtimes
from ...api.client import Api
from ...model.facts import HostFacts, daemon_of
from ...model.nested import Json, dig
from ...model.node import Node, Operation, summary, writing
from ...model.reading import Reading
from ...model.rehearsal import Rehearsal
from ...model.settings import Settings
from ...model.target import Target
from ...model.work import Action, Change, Disruption
from .. import runtime_driver
from ..parts import Call, Job, Parts, Session, after
from ..protocol import ClusterPart, Course, Migration, Remedy, ReportPart
from . import boot, checks, kubelet_edits, reboot_checks, switch

_PERMANENT = "Make the boot entry permanent"


class Cgroup(Migration, ClusterPart, ReportPart):
    name = label = "cgroup"
    disruption = Disruption.REBOOT
    settings = ("single_process_oom_kill",)
    is_in_every_snapshot = True
    # It compares its mounts with the goal.
    node_decides_reboot = True
    state = staticmethod(checks.state)
    findings = staticmethod(checks.findings)
    rollback_findings = staticmethod(checks.rollback_findings)

    def describe(self, reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
        with rehearsal.step(self.name) as edits:
            edits += boot.edits(reading)
        if facts["kubelet"]:
            facts["kubelet"]["driver_files"] = kubelet_edits.driver_files(reading)
            with rehearsal.step(self.name) as edits:
                edits += kubelet_edits.for_v2(reading, settings.single_process_oom_kill)
            with rehearsal.step(self.name) as edits:
                facts["runtime"] = {**facts["runtime"], **runtime_driver.describe(reading)}
                edits += runtime_driver.to_systemd(reading)

    def course(self, target: Target) -> Course:
        return replace(super().course(target), current=boot.way_back(target.facts), goal="v2")

    def change(self, target: Target, action: Action, change: Change) -> Change:
        return replace(change, approved=[*change.approved, target.settings.trial_boot])

    def edits(self, facts: HostFacts) -> list[str]:
        """A new kernel brings a boot entry of its own, which gets the same edit as the others."""
        entry = f"({'|'.join(entry_files.FOLDERS)})\\S+"
        return list(dict.fromkeys(re.sub(rf"{entry}|@@ [-+\d, ]+ @@", "", diff) for diff in facts["diffs"][self.name]))

    def parts(self, job: Job, reading: Reading) -> Parts:
        parts = Parts(running=[Call("Check the cgroup hierarchy", _check_hierarchy)] if job.goal == "v2" else [])
        if job.is_undo:
            return replace(parts, edits=runtime_driver.after_undo_of_one(job))
        settings, run = job.settings, job.work.run
        label = runtimes.BY_NAME[reading.facts["runtime"]["name"]].LABEL
        edits = job.writing(f"Put {label} on the systemd driver", runtime_driver.to_systemd(reading))
        step, wants_trial = "Put the kubelet on the systemd driver, and boot cgroup v2", settings.trial_boot and not job.is_preview
        edits += switch.plan(step, run, after(reading, edits), wants_trial, settings.single_process_oom_kill).operations
        lasting = Call(_PERMANENT, partial(_make_permanent, run, settings.single_process_oom_kill))
        return replace(parts, edits=edits, lasting=[lasting], health={"check_memory_max": True})

    def verify(self, job: Job, facts: HostFacts) -> Iterator[str]:
        system = facts["system"]
        if job.goal not in (None, system["cgroup_mode"]):
            yield f"the node has booted with the {system['cgroup_mode']} hierarchy, not {job.goal}"
        if job.is_undo:
            return
        if not checks.NEEDED_CONTROLLERS.issubset(controllers := system["cgroup_controllers"]):
            yield f"the controllers are {' '.join(controllers)}"
        if distributions.BY_NAME[facts["distribution"]["name"]].KEEPS_CGROUPFS:
            return
        daemon, name = daemon_of(facts), facts["runtime"]["name"]
        in_use, configured = (dig(daemon, source, "cgroup_driver") for source in ("running", "config"))
        # An older CRI-O or cri-dockerd does not say. The probe Pod starts only if its driver is the kubelet's.
        if in_use != "systemd" and (in_use or not daemon["running"] or name == "containerd"):
            yield f"{name} uses the {in_use} driver"
        # Whatever starts them may write their configs anew.
        if (of_kubelet := dig(facts, "kubelet", "cgroup_driver", default="unknown")) != "systemd":
            yield f"the kubelet is set to the {of_kubelet} driver"
        if configured not in (None, "systemd"):
            yield f"{daemon['config_path']} sets the {configured} driver"

    def finalize_cluster(self, api: Api, settings: Settings, check_mode: bool) -> str:
        return kubelet_edits.update_kubeadm(api, check_mode, settings.single_process_oom_kill)

    def finalize_node(self, node: Node, facts: HostFacts, run: str) -> list[Operation]:
        # What a distribution writes at each start is not refit's to edit.
        if dig(facts, "kubelet", "fail_cgroup_v1") is not False or facts["distribution"]["name"] != plain.Plain.NAME:
            return []
        edits = kubelet_edits.without_fail_cgroup_v1(node.read(["kubelet"]))
        return writing("Remove the kubelet's permission to start on cgroup v1", run, self.name, edits)

    def more_diffs(self, target: Target, change: Change) -> list[str]:
        return reboot_checks.diffs(target.facts["system"])

    def runs(self, target: Target) -> Json:
        return {self.name: target.facts["system"]["cgroup_mode"], "cgroup_driver": dig(target.facts, "kubelet", "cgroup_driver")}

    def remedy(self, wanted: str | None, hosts: list[Json], settings: Settings) -> Remedy:
        kubelet = ["---", "apiVersion: kubelet.config.k8s.io/v1beta1", "kind: KubeletConfiguration"]
        if wanted != "v2":
            return Remedy(["kubelet_fail_cgroup_v1: false"], [*kubelet, "failCgroupV1: false"], [f"cgroup: {wanted}"])
        remedy = Remedy(
            kubespray=["containerd_use_systemd_cgroup: true", "kubelet_cgroup_driver: systemd"],
            kubeadm=[*kubelet, "cgroupDriver: systemd"],
            image=["cgroup: v2, with the kubelet and containerd on the systemd driver"],
        )
        if settings.single_process_oom_kill:
            remedy.kubespray.append("kubelet_config_extra_args: {singleProcessOOMKill: true}")
            remedy.kubeadm.append("singleProcessOOMKill: true")
        return remedy


def _make_permanent(run: str, single_process_oom_kill: bool, session: Session) -> Json | None:
    """Works from the last reading, since the files may have changed after the first."""
    system = session.reading.facts["system"]
    if not system["has_trial_entry"] and not boot.falls_back_to_v1(system):
        return None
    return summary(session.node.visit(switch.plan(_PERMANENT, run, session.reading, False, single_process_oom_kill).operations))


def _check_hierarchy(session: Session) -> None:
    """Fails at once after a boot on v1, where the health check would take until its timeout."""
    if session.node.command("stat -fc %T /sys/fs/cgroup") != "cgroup2fs":
        raise RefitError("the node came back on cgroup v1, so the new boot entry did not boot; its console shows why")
