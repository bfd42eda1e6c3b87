"""cgroup v1 to v2, with the kubelet and containerd on the systemd driver."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....module_utils.errors import RefitError
from ...api.client import Api
from ...api.health import Expected
from ...model.facts import HostFacts
from ...model.nested import Json, dig
from ...model.node import Node, Operation, writing
from ...model.reading import Reading
from ...model.rehearsal import Rehearsal
from ...model.settings import Settings
from ...model.target import Target
from ...model.work import Action, Change, Disruption
from ..containerd import driver
from ..containerd.conversion import Conversion
from ..protocol import Migration, Remedy
from ..steps import Call, Job, Session, Slot, Step
from . import boot, checks, kubelet_edits, reboot_checks, switch


class Cgroup(Migration):
    name = label = "cgroup"
    disruption = Disruption.REBOOT
    settings = ("single_process_oom_kill",)
    is_in_every_snapshot = True
    state = staticmethod(checks.state)
    findings = staticmethod(checks.findings)
    rollback_findings = staticmethod(checks.rollback_findings)

    def describe(self, reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
        with rehearsal.step(self.name) as edits:
            edits += boot.edits(reading)
        if facts["kubelet"]:
            with rehearsal.step(self.name) as edits:
                edits += kubelet_edits.for_v2(reading, settings.single_process_oom_kill)
            with rehearsal.step(self.name) as edits:
                edits += driver.edits(Conversion(reading), "systemd")

    def current(self, target: Target) -> str | None:
        return boot.way_back(target.facts)

    def goal(self, target: Target) -> str:
        return "v2"

    def change(self, target: Target, action: Action, change: Change) -> Change:
        """Its only detail is whether a trial boot is to be made permanent."""
        return replace(change, details=boot.ends_a_trial(target.facts["system"], target.settings.trial_boot))

    def approved_edits(self, target: Target) -> list[Any]:
        return [self.node_edits(target.facts), target.settings.trial_boot]

    def steps(self, slot: Slot, job: Job) -> list[Step]:
        if slot == Slot.SERVING and job.work.first_phase == "drain" and job.goal != job.change.before:
            return [Operation("Keep modules and sysctls that were set by hand", "keep_kernel_state")]
        if slot == Slot.EDIT and job.is_undo:
            return driver.after_undo_of_one(job)
        if slot == Slot.EDIT:
            runtime = job.writing("Put containerd on the systemd driver", driver.edits(Conversion(job.reading), "systemd"))
            wants_trial = job.settings.trial_boot and not job.is_preview
            return runtime + _switch("Put the kubelet on the systemd driver, and boot cgroup v2", job, wants_trial)
        if slot == Slot.RUNNING and job.goal == "v2":
            return [Call("Check the cgroup hierarchy", _check_hierarchy)]
        if slot == Slot.IN_SERVICE and not job.is_undo and job.change.details:
            return _switch("Make the boot entry permanent", job, wants_trial=False)
        return []

    def owes_reboot(self, job: Job) -> bool:
        """The stopped node compares its mounts with the goal itself, so that a resumed run never reboots twice."""
        return False

    def expect(self, job: Job, expected: Expected) -> Expected:
        return replace(expected, check_memory_max=not job.is_undo)

    def verify(self, job: Job, facts: HostFacts) -> Iterator[str]:
        system = facts["system"]
        if job.goal not in (None, system["cgroup_mode"]):
            yield f"the node has booted with the {system['cgroup_mode']} hierarchy, not {job.goal}"
        in_use, controllers = dig(facts, "containerd", "running", "cgroup_driver"), system["cgroup_controllers"]
        if not job.is_undo and (in_use != "systemd" or not checks.NEEDED_CONTROLLERS.issubset(controllers)):
            yield f"containerd uses the {in_use} driver, and the controllers are {' '.join(controllers)}"
        # Whatever starts the kubelet may write its config anew.
        if not job.is_undo and (configured := dig(facts, "kubelet", "cgroup_driver", default="unknown")) != "systemd":
            yield f"the kubelet is set to the {configured} driver"

    def finalize_cluster(self, api: Api, settings: Settings, check_mode: bool) -> str:
        return kubelet_edits.update_kubeadm(api, check_mode, settings.single_process_oom_kill)

    def finalize_node(self, node: Node, facts: HostFacts, run: str) -> list[Operation]:
        if dig(facts, "kubelet", "fail_cgroup_v1") is not False:
            return []
        edits = kubelet_edits.without_fail_cgroup_v1(node.read(["kubelet"]))
        return writing("Remove the kubelet's permission to start on cgroup v1", run, self.name, edits)

    def diffs(self, target: Target, change: Change) -> list[str]:
        return [*target.facts["diffs"][self.name], *reboot_checks.diffs(target.facts["system"])]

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


def _switch(step: str, job: Job, wants_trial: bool) -> list[Step]:
    return [*switch.plan(step, job.work.run, job.reading, wants_trial, job.settings.single_process_oom_kill).operations]


def _check_hierarchy(session: Session) -> None:
    """Fails at once after a boot on v1, where the health check would take until its timeout."""
    if session.node.command("stat -fc %T /sys/fs/cgroup") != "cgroup2fs":
        raise RefitError("the node came back on cgroup v1, so the new boot entry did not boot; its console shows why")
