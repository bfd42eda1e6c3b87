"""The parts that stage, prove and install containerd."""

import base64
from dataclasses import replace
from functools import partial

from ....module_utils.containerd import pulls
from ....module_utils.errors import Refusal
from ....module_utils.texts import decode
from ...formats import kubelet
from ...formats.containerd.conversion import Conversion
from ...model.nested import Json, dig
from ...model.node import Operation, reading, summary
from ...model.reading import Reading
from ...model.settings import Settings
from ..parts import Call, Job, Part, Preparation, Session
from . import facts, install, proof
from .work import Details

_STAGE = "Stage containerd"
_PROVE = "Prove that no setting is lost"


def preparation(job: Job) -> Preparation:
    def baselines() -> list[Part]:
        return [Operation("Note which images the node can pull", "pull_baseline")]

    if job.is_undo:
        return Preparation(checks=lock_waits(job), baselines=baselines)
    to_prove = job.goal if job.change.details.needs_proof and job.work.starts_with_the_drain else None
    stage = partial(_stage, job.settings, _staged_releases(_STAGE, job), to_prove, job.is_staging_only)
    # It was staged perhaps hours ago.
    checks = _already_staged(_staged_releases("Check the staged containerd", job)) if job.work.stops_kubelet else []
    return Preparation([Call(_STAGE, stage, has_check_mode=True)], [*checks, *lock_waits(job)], baselines)


def lock_waits(job: Job) -> list[Part]:
    """Returns the wait for the package manager, which comes before the cordon and again before the kubelet stops."""
    # Only the node's journal knows whether a rollback has a package to install.
    if not job.work.stops_kubelet or (job.direction != "rollback" and job.settings.containerd_source != "package"):
        return []
    arguments = {"timeout": job.settings.drain_timeout, "is_undo": job.is_undo, "run": job.work.run if job.direction == "restore" else None}
    return [Operation("Wait for the package manager's lock", "package_lock_wait", arguments)]


def verifying(job: Job) -> list[Part]:
    waived = [key.partition(":")[2] or "*" for key in job.settings.waivers if key.partition(":")[0] == pulls.FAILED]
    arguments = {"timeout": job.settings.verify_timeout, "is_restore": job.direction == "restore", "waived": waived}
    return [Operation("Pull those images again", "pull_compare", arguments)]


def editing(job: Job, files: Reading) -> list[Part]:
    details: Details = job.change.details
    version, settings, run = str(job.goal), job.settings, job.work.run
    # Every release on the way reads version 2.
    conversion = facts.candidate(files, version, 2, kubelet.settings(files)["cgroup_driver"])
    running = job.change.before if details.is_repair else dig(conversion.running, "version")
    parts = job.writing("Keep the config's meaning", conversion.edits(), running)
    for stop in () if job.is_preview else details.stops:
        parts += _already_staged(install.operations(f"Install containerd {stop}", run, "installed", stop, "tarball"))
        parts.append(Operation(f"Start containerd {stop}", "restart_runtime", {"at_least": stop, "timeout": settings.verify_timeout}))
    parts += _already_staged(
        install.operations("Install containerd", run, "installed", version, settings.containerd_source, details.runc_path)
    )
    config_version = settings.containerd_config_version or conversion.safe_version(version)
    if config_version > 2:
        raised = Conversion(files.after(conversion.edits()))
        raised.prepare_for(version, config_version)
        parts += job.writing("Raise the config's version", raised.edits(), running)
    return parts


def _staged_releases(step: str, job: Job) -> list[Operation]:
    details: Details = job.change.details
    stops = [operation for stop in details.stops for operation in install.operations(step, job.work.run, "staged", stop, "tarball")]
    return stops + install.operations(step, job.work.run, "staged", str(job.goal), job.settings.containerd_source, details.runc_path)


def _already_staged(releases: list[Operation]) -> list[Part]:
    return [replace(release, arguments={**release.arguments, "must_be_staged": True}) for release in releases]


def _stage(settings: Settings, releases: list[Operation], to_prove: str | None, remembers: bool, session: Session) -> Json:
    """The first visit asks what the node lacks and reads its config. The second brings the files, and has both binaries dump."""
    node, mirror = session.node, install.Mirror(settings.artifact_dir, settings.containerd_url, settings.runc_url)
    *results, files = node.visit([*releases, reading(["kubelet", "containerd"], step=_PROVE)])
    sending = install.with_files(node, session.controller, mirror, releases, results)
    if not to_prove or node.check_mode:
        return summary(results + node.visit(sending))

    today = Reading.from_result(files)
    conversion = facts.candidate(today, to_prove, settings.containerd_config_version, kubelet.settings(today)["cgroup_driver"])
    candidate = [base64.b64encode(text.encode()).decode() for text in proof.candidate_files(conversion)]
    arguments = {
        "version": to_prove,
        "source": settings.containerd_source,
        "files": candidate,
        "image": facts.pause_image(conversion, to_prove),
    }
    results += node.visit([*sending, Operation(_PROVE, "dump_configs", arguments)])
    if lost := proof.losses(conversion, {name: decode(base64.b64decode(dump)) for name, dump in results[-1]["dumps"].items()}):
        refusal = Refusal("containerd.setting_lost", f"on containerd {to_prove}, {'; '.join(lost)}")
        refusal.step = _PROVE
        raise refusal
    if remembers:
        results += node.visit([Operation(_PROVE, "note_proof", {"digest": facts.proof_digest(conversion, to_prove)})])
    return summary(results)
