"""The runtime's cgroup driver, which has to be the kubelet's."""

from functools import partial

from ...module_utils.runtimes import containerd, runtimes
from ...module_utils.runtimes.runtime import Runtime
from ...module_utils.texts import encode
from ..formats import kubelet
from ..formats.containerd.conversion import Conversion
from ..model.edits import Edit
from ..model.nested import Json
from ..model.node import Node, summary, writing
from ..model.reading import Reading
from .parts import Call, Job, Part, Session


def describe(reading: Reading) -> Json:
    """Returns what a runtime's next start takes from its files. The containerd migration describes containerd's."""
    if not (runtime := _other_than_containerd(reading)):
        return {}
    driver = runtime.driver()
    return {"config": {"cgroup_driver": driver.name}, "config_path": driver.path}


def to_systemd(reading: Reading) -> list[Edit]:
    if reading.facts["runtime"]["is_bundled"]:
        return []
    if not (runtime := _other_than_containerd(reading)):
        return of_containerd(Conversion(reading), "systemd")
    # The same line may hold a proxy's password.
    before = runtime.driver().name
    shown = (f"cgroup driver: {before}\n" if before else "", "cgroup driver: systemd\n")
    return [Edit(path, reading.files[path], encode(text), shown=shown) for path, text in runtime.on_systemd().items()]


def of_containerd(conversion: Conversion, driver: str) -> list[Edit]:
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
    planned = of_containerd(Conversion(reading, is_1x=kept == "cgroup"), wanted)
    return summary(node.visit(writing("Keep containerd on the kubelet's driver", run, kept, planned)))


def _after_restore(run: str, session: Session) -> Json:
    return set_for_kept(session.node, run, session.results["restore"]["keeps"])


def _other_than_containerd(reading: Reading) -> Runtime | None:
    kind = runtimes.BY_NAME[reading.facts["runtime"]["name"]]
    return None if kind is containerd.Containerd else kind(reading.as_host())
