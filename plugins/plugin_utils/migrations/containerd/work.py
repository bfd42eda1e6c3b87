"""What the containerd migration has to do on one node."""

from ....module_utils import versions
from ...model.nested import Json, dig
from ...model.releases import CONTAINERD, RUNC
from ...model.target import Target
from . import artifacts, hops


def version(target: Target) -> str:
    return versions.plain(dig(target.facts, "containerd", "running", "version") or target.node["runtime"])


def describe(target: Target, goal: str) -> Json:
    running = target.facts["containerd"]["running"] or {}
    return {
        "stops": path(target, goal)[:-1],
        "runc_path": running.get("runc_path") if upgrades_runc(target, goal) else None,
        # A resumed node may have left 1.x, or serve nothing. Its proof came before it was touched.
        "needs_proof": versions.older(running.get("version"), "2"),
        "open_files": running.get("open_files") if versions.older(running.get("version"), "2") else None,
    }


def path(target: Target, goal: str) -> list[str]:
    if target.settings["containerd_source"] == "package":
        return [goal]
    names, system = target.settings["artifacts"], target.facts["system"]
    at_hand = None if names is None else artifacts.releases_among(names, system["architecture"], system["glibc"])
    return hops.path(version(target), goal, at_hand)


def upgrades_runc(target: Target, goal: str) -> bool:
    """A newer runc changes CPU weights, so one that is only advised comes when the operator supplies it."""
    running, settings, machine = target.facts["containerd"]["running"] or {}, target.settings, target.facts["system"]["architecture"]
    if not running.get("runc_path") or machine not in CONTAINERD["architectures"]:
        return False
    is_supplied = bool(settings["runc_url"]) if settings["artifacts"] is None else artifacts.runc_name(machine) in settings["artifacts"]
    return versions.older(running["runc"], advised_runc(goal) if is_supplied else RUNC["needed"])


def advised_runc(goal: str) -> str:
    return str(RUNC["advised"].get(versions.line(goal), RUNC["needed"]))


def probe_image(target: Target) -> str:
    """The pause image, which every node has."""
    known = [dig(target.facts, "containerd", source, "sandbox_image") for source in ("running", "config")]
    by_line = CONTAINERD["pause_images"]
    return str(known[0] or known[1] or by_line.get(versions.line(version(target)), by_line["newer"]))
