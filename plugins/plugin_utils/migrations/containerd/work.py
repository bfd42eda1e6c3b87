"""What the containerd migration has to do on one node."""

from dataclasses import dataclass

from ....module_utils import versions
from ...model.releases import CONTAINERD, RUNC
from ...model.target import Target
from . import artifacts, hops


@dataclass(frozen=True)
class Details:
    # The releases on the way to the goal.
    stops: list[str]
    # Where a newer runc goes, if one does.
    runc_path: str | None
    needs_proof: bool
    # SOFT:HARD, as Pods have it on 1.x.
    open_files: str | None


def describe(target: Target, goal: str) -> Details:
    running = target.facts["containerd"]["running"] or {}
    # A resumed node may have left 1.x, or serve nothing. Its proof came before it was touched.
    runs_1x = versions.older(running.get("version"), "2")
    return Details(
        stops=path(target, goal)[:-1],
        runc_path=running.get("runc_path") if upgrades_runc(target, goal) else None,
        needs_proof=runs_1x,
        open_files=running.get("open_files") if runs_1x else None,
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
