"""What a switch changes, for the report: the node's files, or the config that its new kube-proxy gets."""

import contextlib
import functools

from ....module_utils.errors import Refusal
from ...model.edits import Edit
from ...model.reading import Reading
from ...model.target import Target
from ...model.work import Change
from . import checks, config, daemon_sets, flags, host_files
from .steps import FORWARDING


def of_own_files(reading: Reading) -> dict[str, list[str]]:
    """By mode, since the cluster's goal is not known while one node is read."""
    diffs = {}
    for mode in config.MODES if reading.facts["proxy"]["own_installation"] else ():
        with contextlib.suppress(Refusal):
            liberal_tcp = config.needs_liberal_tcp([reading.facts["system"]["kernel"]])
            diffs[mode] = [edit.diff() for edit in host_files.edits(reading, mode, liberal_tcp)]
    return diffs


def of_switch(target: Target, change: Change) -> list[str]:
    proxy, goal = checks.installation(target), str(change.goal)
    diffs = [] if target.facts["proxy"]["forwarding_persisted"] else [FORWARDING.diff()]
    if proxy.get("kind") != "daemon_set":
        return diffs + list(target.facts["proxy"]["diffs"].get(goal, []))
    if proxy["unsupported"] or proxy["config_text"] is None:
        return [*diffs, f"+++ ConfigMap kube-system/{daemon_sets.second_name(goal)} (content not known)\n"]
    return [*diffs, _of_config(proxy["config_map"], proxy["config_text"], goal, target.decisions["kube_proxy"].liberal_tcp)]


@functools.lru_cache(maxsize=8)
def _of_config(config_map: str | None, text: str, mode: str, liberal_tcp: bool) -> str:
    if not config_map:
        name = f"DaemonSet kube-system/{daemon_sets.ORIGINAL}, as {daemon_sets.second_name(mode)} until finalize"
        return Edit(name, text.encode(), flags.shown(flags.in_container({"args": text.split()}, mode, liberal_tcp)).encode()).diff()
    name = f"ConfigMap kube-system/{config_map}, as {daemon_sets.second_name(mode)} until finalize"
    return Edit(name, text.encode(), config.to_mode(text, mode, liberal_tcp).encode()).diff()
