"""What a switch asks of the API, to be tried before the first drain."""

from collections.abc import Iterator
from functools import partial

from ...api.client import Api
from ...api.dry_runs import DryRun, rights
from ...model.nested import Json
from ...model.work import Change, NodeWork
from . import daemon_sets, switch
from .daemon_sets import DAEMON_SETS, NO_PROXY, ORIGINAL, Installation


def of_switches(api: Api, changes: list[tuple[NodeWork, Change]]) -> Iterator[DryRun]:
    switched = [(work, str(change.goal)) for work, change in changes if change.details.kind == "daemon_set" and work.evicts]
    if not switched or not (installation := daemon_sets.load(api)):
        return
    for work, mode in switched:
        for label in (NO_PROXY, None if mode == installation.mode else mode):
            yield DryRun(f"Node/{work.node}", "label the Node", partial(daemon_sets.set_label, node=work.node, value=label))
    for mode in sorted({mode for _work, mode in switched} - {installation.mode}):
        yield from _of_second(api, installation, mode)
    # A restore or a rollback needs the original's Pods again.
    yield _of_pod(ORIGINAL, daemon_sets.restricted_template(api, installation.daemon_set))
    if installation.split and any(work.action == "rollback" for work, _mode in switched):
        yield from rights("patch", "daemonsets.apps", "kube-system", ORIGINAL)
        for resource in ("daemonsets.apps", "configmaps") if installation.split["mode"] else ():
            yield from rights("delete", resource, "kube-system", daemon_sets.second_name(installation.split["mode"]))


def _of_second(api: Api, installation: Installation, mode: str) -> Iterator[DryRun]:
    name = daemon_sets.second_name(mode)
    daemon_set = api.find(f"{DAEMON_SETS}/{name}")
    if not daemon_set:
        daemon_set = daemon_sets.second_daemon_set(api, installation, mode)
        yield DryRun(f"DaemonSet/kube-system/{name}", "split kube-proxy", partial(switch.add_second, installation=installation, mode=mode))
    yield _of_pod(name, daemon_set["spec"]["template"])


def _of_pod(name: str, template: Json) -> DryRun:
    return DryRun(
        f"Pod/kube-system/{name}",
        f"have a Pod of the DaemonSet {name} admitted",
        partial(daemon_sets.try_pod, name=name, template=template),
    )
