"""Tries on the API server what the roll will ask of it, while every node still serves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from ...module_utils.errors import RefitError
from ..api import dry_runs, evictions, lock, probe, progress, steering
from ..api.client import Api
from ..api.dry_runs import DryRun, rights
from ..api.errors import ApiError, ApiUnreachable, BadCredentials
from ..migrations.registry import CLUSTER_PARTS
from ..model.findings import Finding, finding
from ..model.nested import Json
from ..model.work import NodeWork
from . import drain, pod_network
from .run import Run

_AT_ONCE = 8


def findings(run: Run, api: Api, work: list[NodeWork], pods: dict[str, list[Json]]) -> dict[str | None, list[Finding]]:
    """Returns the refusals by the node that they block, or under None where they block the run. `pods` are the snapshot's, by node.

    Each subject has only its first refusal, or the first on each node where nodes may be left out or have their own waivers.
    """
    only_looks = run.check_mode or run.command == "stage"
    if only_looks and not dry_runs.is_allowed(api, "create", lock.RESOURCE, lock.NAMESPACE):
        return {None: [finding("rehearsal.skipped", "cluster", "these credentials may not take the lock, so they are not those of a roll")]}
    groups = defaultdict(list)
    for dry_run in _all(run, api, work, pods):
        groups[dry_run.subject, dry_run.node if run.settings.leave_out or run.settings.by_host else None].append(dry_run)
    found = defaultdict(list)
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        for (_subject, node), refusal in zip(groups, pool.map(partial(_first_refusal, api.as_dry_run()), groups.values()), strict=True):
            if refusal:
                found[node].append(refusal)
        return found
    finally:
        pool.shutdown(cancel_futures=True)


def _all(run: Run, api: Api, work: list[NodeWork], pods: dict[str, list[Json]]) -> Iterator[DryRun]:
    settings, drained = run.settings, [item for item in work if item.evicts]
    yield from lock.dry_runs(run.holder)
    yield from rights("get", lock.RESOURCE, "kube-node-lease")
    yield from rights("get", "daemonsets.apps")
    for item in work:
        yield DryRun(f"Node/{item.node}", "cordon or annotate the Node", partial(progress.begin, work=item, known=None), item.node)
    for item in drained:
        yield replace(pod_network.probe_pod(api, item, settings).dry_run(), node=item.node)
        if settings.steer_pods:
            yield DryRun(f"Node/{item.node}", "taint the Node", partial(steering.steer, name=item.node, is_wanted=True), item.node)
        for pod in [pod for pod in pods.get(item.node, []) if not pod["resident"]]:
            yield DryRun(pod["workload"], f"evict Pod {pod['name']}", partial(_evict, name=pod["name"]), item.node)
    if drained:
        yield from probe.rights(settings.probe_namespace)
        yield from rights("get", "persistentvolumeclaims")
        yield from rights("get", "services", "default", "kubernetes")
        yield from rights("list", "volumeattachments.storage.k8s.io")
        yield from rights("list", "endpointslices.discovery.k8s.io")
        for selector in sorted({selector for host in run.hosts for selector in settings.of(host).drain_wait}):
            send = partial(drain.awaited_pods, node=drained[0].node, selector=selector)
            yield DryRun("refit_drain_wait", f"list the Pods that match {selector}", send)
    for name, part in CLUSTER_PARTS.items():
        yield from part.dry_runs(api, [(item, change) for item in work for change in item.changes if change.migration == name])


def _evict(api: Api, name: str) -> None:
    namespace, own_name = name.split("/")
    try:
        evictions.evict(api, namespace, own_name, uid=None)
    except ApiError as error:
        # A drain would wait in vain for a webhook that cannot be called.
        if not evictions.is_put_off(error) or "failed calling webhook" in str(error):
            raise


def _first_refusal(api: Api, of_one_subject: Iterable[DryRun]) -> Finding | None:
    for dry_run in of_one_subject:
        try:
            dry_run.send(api)
        except BadCredentials:
            raise
        except RefitError as error:
            if isinstance(error, ApiUnreachable):
                # A webhook that is down looks the same as a server that is. Only the second fails here too.
                api.get("/version")
            if isinstance(error, ApiError) and error.code == 404 and dry_run.subject.startswith("Node/"):
                # The roll skips a Node that has been deleted.
                return None
            cause = error.status.get("message") if isinstance(error, ApiError) else error
            return finding("rehearsal.refused", dry_run.subject, f"refit could not {dry_run.action}: {cause}")
    return None
