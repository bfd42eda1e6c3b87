"""What the containerd migration has to do on one node."""

from dataclasses import dataclass

from ....module_utils import versions
from ...model.releases import CONTAINERD, RUNC
from ...model.target import Target
from . import artifacts, drift, hops


@dataclass(frozen=True)
class Details:
    # The releases on the way to the goal.
    stops: list[str]
    # Where a newer runc goes, if one does.
    runc_path: str | None
    needs_proof: bool
    # SOFT:HARD, as Pods have it on 1.x.
    open_files: str | None
    # Whether the node ran 2.x before this run.
    is_repair: bool = False


def goal_of(target: Target) -> str:
    """A repair keeps the 2.x that the node has, unless that is one that refit never installs."""
    if not drift.runs_2x(target):
        return target.settings.containerd_version
    own = max(target.runtime_version, drift.next_version(target) or "0", key=versions.parse)
    return target.settings.containerd_version if artifacts.is_too_early(own) and not has_release(target, own) else own


def has_release(target: Target, goal: str) -> bool:
    """Whether the node runs it and starts it next, so that only the config is left to repair."""
    return target.runtime_version == drift.next_version(target) == goal


def describe(target: Target, goal: str, is_repair: bool) -> Details:
    running = target.facts["containerd"]["running"] or {}
    # A resumed node may have left 1.x, or serve nothing. Its proof came before it was touched.
    runs_1x = versions.older(running.get("version"), "2")
    return Details(
        stops=path(target, goal)[:-1],
        runc_path=running.get("runc_path") if upgrades_runc(target, goal) else None,
        needs_proof=runs_1x,
        open_files=running.get("open_files") if runs_1x else None,
        is_repair=is_repair,
    )


def path(target: Target, goal: str) -> list[str]:
    if target.settings.containerd_source == "package":
        return [goal]
    names, system = target.settings.artifacts, target.facts["system"]
    if names is None:
        return hops.path(target.runtime_version, goal, artifacts.published_stops(system["glibc"]))
    return hops.path(target.runtime_version, goal, artifacts.releases_among(names, system["architecture"], system["glibc"]))


def upgrades_runc(target: Target, goal: str) -> bool:
    """A newer runc changes CPU weights, so one that is only advised comes when the operator supplies it."""
    running, settings, machine = target.facts["containerd"]["running"] or {}, target.settings, target.facts["system"]["architecture"]
    if not running.get("runc_path") or machine not in CONTAINERD["architectures"]:
        return False
    is_supplied = bool(settings.runc_url) if settings.artifacts is None else artifacts.runc_name(machine) in settings.artifacts
    return versions.older(running["runc"], advised_runc(goal) if is_supplied else RUNC["needed"])


def advised_runc(goal: str) -> str:
    return str(RUNC["advised"].get(versions.line(goal), RUNC["needed"]))
