"""containerd's cgroup driver, which has to be the kubelet's. The cgroup migration sets it too."""

from functools import partial

from ...formats import kubelet
from ...model.edits import Edit
from ...model.nested import Json
from ...model.node import Node, summary, writing
from ..parts import Call, Job, Part, Session
from .conversion import Conversion


def edits(conversion: Conversion, driver: str) -> list[Edit]:
    conversion.set_driver(driver)
    return conversion.edits()


def after_undo_of_one(job: Job) -> list[Part]:
    """Returns the step that follows a rollback of cgroup or of containerd without the other."""
    if job.direction != "rollback" or {"cgroup", "containerd"} <= set(job.work.migrations):
        return []
    return [Call("Keep containerd on the kubelet's driver", partial(_after_restore, job.work.run))]


def set_for_kept(node: Node, run: str, kept: str | None) -> Json:
    """Sets the driver for the migration that a restore has `kept`. The restore chose the config's file, and left its driver."""
    if not kept or node.check_mode:
        return summary([])
    reading = node.read(["kubelet", "containerd"])
    wanted = "systemd" if kept == "cgroup" else kubelet.settings(reading)["cgroup_driver"]
    planned = edits(Conversion(reading, is_1x=kept == "cgroup"), wanted)
    return summary(node.visit(writing("Keep containerd on the kubelet's driver", run, kept, planned)))


def _after_restore(run: str, session: Session) -> Json:
    return set_for_kept(session.node, run, session.results["restore"]["keeps"])
