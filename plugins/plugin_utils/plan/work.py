"""Works out what the roll has to do on one node."""

from collections.abc import Iterable
from dataclasses import replace

from ...module_utils import versions
from ..migrations.protocol import Migration
from ..migrations.registry import MIGRATIONS
from ..model.facts import daemon_of
from ..model.findings import waiver_for
from ..model.masking import masked
from ..model.nested import dig
from ..model.plan_record import digest
from ..model.progress import Phase, Progress
from ..model.releases import CONTAINERD
from ..model.target import Target
from ..model.work import Action, Change, Disruption, NodeWork
from . import kinds, turns


def describe(target: Target, action: Action, pending: list[str], run: str, holder: str) -> NodeWork | None:
    """Returns the work for the pending migrations and those of an interrupted run, if there are any."""
    record, etcd = target.interrupted, target.facts["etcd"]
    names = [name for name in MIGRATIONS if name in pending or (record and name in record.migrations)]
    if not names:
        return None
    continued = record if record and record.action == action else None
    phase = _first_phase(record, bool(continued and continued.migrations == names), pending)
    drains = any(MIGRATIONS[name].disruption >= Disruption.DRAIN for name in names)
    hook_wants_reboot = drains and action == "migrate" and phase in ("drain", "apply") and target.facts["system"]["hook_wants_reboot"]
    may_restart = _restarts(names) or hook_wants_reboot or (drains and action == "migrate" and "after_drain" in target.settings.hooks)
    # Where one unit runs all of a server, even the restart of the kubelet or of kube-proxy takes the member along.
    is_server = target.facts["distribution"]["is_server"]
    may_restart = may_restart or is_server
    # An interrupted run may have stopped the member already, and starting it again can only help.
    stops_etcd = bool(etcd and may_restart and (phase == "drain" or (phase == "apply" and "voters" in etcd)))
    work = NodeWork(
        node=target.name,
        identity={"name": target.name, "uid": target.node["uid"], "cluster_uid": target.cluster["uid"]},
        action=action,
        # Keeping the ID lets a restore undo the interrupted run's writes too.
        run=continued.run if continued else run,
        first_phase=phase,
        changes=tuple(_change(MIGRATIONS[name], target, action, continued) for name in names),
        command_line=" ".join(target.facts["system"]["command_line"]),
        has_etcd=bool(etcd),
        asks_etcd=bool(etcd) and not (dig(etcd, "errors") and waiver_for("etcd.member_unwell", target.name, target.settings.waivers)),
        is_online=True,
        is_control_plane=is_server or bool(etcd) or _runs_the_control_plane(target),
        is_resumed=bool(record),
        is_continued=bool(continued),
        is_ready=target.node["ready"],
        stops_etcd=stops_etcd,
        needs_quorum=stops_etcd and not waiver_for("etcd.quorum_at_risk", target.name, target.settings.waivers),
        probe_image=_pause_image(target),
        hook_wants_reboot=hook_wants_reboot,
    )
    return replace(work, proofs=kinds.proofs(target, work), turn=turns.coming(target, work, run, holder))


def describe_offline(target: Target, run: str) -> NodeWork | None:
    """Returns a rollback that is planned from the node's journal alone, for when the API is down."""
    changes = []
    for migration in (MIGRATIONS[name] for name in target.settings.migrations):
        if not migration.needs_api and (course := migration.course(target)).can_roll_back:
            changes.append(Change(migration.name, migration.disruption, course.origin, before=None, goal=course.origin))
    if not changes:
        return None
    identity, command_line = target.facts["journal"]["node"], " ".join(target.facts["system"]["command_line"])
    has_etcd = bool(target.facts["etcd"])
    return NodeWork(target.name, identity, "rollback", run, "apply", tuple(changes), command_line, has_etcd, asks_etcd=has_etcd)


def _change(migration: Migration, target: Target, action: Action, continued: Progress | None) -> Change:
    name, course = migration.name, migration.course(target)
    is_interrupted = bool(target.interrupted and name in target.interrupted.migrations)
    origin = course.origin if course.can_roll_back or is_interrupted else course.current
    before, goal = course.current, course.goal
    if continued and is_interrupted:
        before, goal = continued.before[name], continued.goal[name]
    if action != "migrate":
        goal = origin
    is_reached = bool(continued and goal and goal == course.current)
    change = Change(name, migration.disruption, origin, before, goal, approved=[target.facts["diffs"].get(name)], is_reached=is_reached)
    change = migration.change(target, action, change)
    if action != "migrate" or (continued and is_interrupted):
        return change
    # Masked, so that a saved snapshot gives the same digest, and no password can be guessed from it.
    return replace(change, digest=digest(masked(change.approved)))


def _first_phase(record: Progress | None, is_same_work: bool, pending: list[str]) -> Phase:
    """Returns where a node starts. Every step can be repeated, so on a drained node `apply` is always safe; later phases save a restart."""
    if not record or record.phase == "drain":
        return "drain"
    if record.phase == "settle":
        # The node is back in service, so any further change needs a new drain.
        return "settle" if is_same_work and not pending else "drain"
    if not is_same_work:
        return "apply" if record.drain else "drain"
    return "verify" if record.phase == "verify" and not _restarts(pending) else "apply"


def _runs_the_control_plane(target: Target) -> bool:
    return target.node["control_plane"] or any(pod.get("control_plane") for pod in target.facts["static_pods"])


def _restarts(names: Iterable[str]) -> bool:
    return any(MIGRATIONS[name].disruption >= Disruption.RESTART for name in names)


def _pause_image(target: Target) -> str:
    """Returns an image that the node has, for the probe Pod before the change and after it.

    containerd 2 does not say which one it uses, and its files may have changed since it started. So its list of images decides.
    """
    daemon, by_line = daemon_of(target.facts), CONTAINERD["pause_images"]
    if in_use := dig(daemon, "running", "sandbox_image"):
        return str(in_use)
    expected = dig(daemon, "config", "sandbox_image") or by_line.get(versions.line(target.runtime_version), by_line["newer"])
    present = target.facts["runtime"]["pause_images"]
    return str(present[0] if present and expected not in present else expected)
