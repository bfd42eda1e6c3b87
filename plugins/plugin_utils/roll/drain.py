"""Draining a node through the Eviction API."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..api import evictions, objects, recovery, workloads
from ..api.attachments import Attachments
from ..api.budgets import Budgets
from ..api.client import Api
from ..api.errors import ApiError
from ..model.findings import apply_waivers, blockers
from ..model.nested import Json, dig
from ..model.wording import some
from ..plan import eviction

# In `wait_for`, this stands for the Pods of all Jobs. Every other key is a label selector.
JOBS = "jobs"
# Several at a time, so that a slow webhook for one Pod holds up no other.
_EVICTIONS_AT_ONCE = 8


def drain(api: Api, node: str, waivers: dict[str, str], timeout: int, check_mode: bool, wait_for: Mapping[str, int] | None = None) -> Json:
    """Cordons and drains, for the module. `wait_for` names Pods that may first end by themselves, each with the seconds that they get."""
    process = Drain(api, node, waivers)
    pending = process.evictable(workloads.pods_on(api, node))
    # A selector that the server refuses fails here, before the cordon.
    for selector in wait_for or {}:
        awaited_pods(api, node, selector)
    if check_mode:
        return {"changed": bool(pending) or not is_cordoned(api, node), "evicted": sorted(objects.full_name(pod) for pod in pending)}
    cordoned = set_cordon(api, node, True)
    try:
        process.run(timeout, wait_for or {}, {})
    except RefitError as error:
        raise RefitError(f"{error}. The drain has evicted {some(process.evicted_names, 10) or 'nothing'}") from None
    return {"changed": cordoned or bool(process.evicted), "evicted": process.evicted_names}


def is_cordoned(api: Api, node: str) -> bool:
    return bool(dig(api.get(f"/api/v1/nodes/{node}"), "spec", "unschedulable"))


def set_cordon(api: Api, node: str, wanted: bool) -> bool:
    patch = {"spec": {"unschedulable": wanted or None}}
    return bool(
        api.modify(f"/api/v1/nodes/{node}", lambda current: None if bool(dig(current, "spec", "unschedulable")) == wanted else patch)
    )


def awaited_pods(api: Api, node: str, selector: str) -> list[Json]:
    """Returns the node's running Pods that a key of `wait_for` names. The API server is the judge of a selector."""
    if selector == JOBS:
        pods = [pod for pod in workloads.pods_on(api, node) if objects.controller_of(pod).get("kind") == "Job"]
    else:
        pods = workloads.pods_on(api, node, labelSelector=selector)
    return [pod for pod in pods if _would_be_evicted(pod)]


def _let_pods_end(api: Api, node: str, wait_for: Mapping[str, int], check: Callable[[], None]) -> None:
    """Nothing is evicted meanwhile, so that the node's other workloads are not down for as long as a Job takes."""
    started = time.monotonic()

    def still_running() -> str | None:
        check()
        open_keys = [selector for selector, seconds in wait_for.items() if time.monotonic() - started < seconds]
        running = sorted({objects.full_name(pod) for selector in open_keys for pod in awaited_pods(api, node, selector)})
        return f"refit_drain_wait lets {some(running)} run on" if running and _has_kubelet(api, node) else None

    wait_until_clear(still_running, timeout=float("inf"), interval=5)


class Drain:
    """Empties a cordoned node. With a `uid` it leaves a later Node of that name alone. `staying` is from an earlier drain."""

    def __init__(self, api: Api, node: str, waivers: dict[str, str], uid: str | None = None, staying: Collection[str] = ()) -> None:
        self._api, self._node, self._waivers, self._uid = api, node, waivers, uid
        # The UIDs of the Pods that have come in the place of evicted ones.
        self.staying = set(staying)
        self._budgets, self._attachments = Budgets(api), Attachments(api)
        # By UID: the Pods that are evicted, those that have to go, and the last refusal with the time until which it stands.
        self.evicted: dict[str, Json] = {}
        self._due: set[str] = set()
        self._refusals: dict[str, tuple[str, float]] = {}
        # By stateful owner: its Pods as this drain has first seen them, and how many were ready before any drain of this node.
        self._members: dict[str, list[Json]] = {}
        self._ready_before: Mapping[str, int] = {}

    @property
    def evicted_names(self) -> list[str]:
        return sorted(map(objects.full_name, self.evicted.values()))

    def arrivals(self) -> list[Json]:
        """Returns the Pods that an earlier drain has not seen, or has not got rid of. refit's probe Pod is no workload."""
        pods = workloads.pods_on(self._api, self._node, labelSelector=f"!{objects.PROBE_LABEL}")
        return [pod for pod in pods if _would_be_evicted(pod) and pod["metadata"]["uid"] not in self.staying]

    def run(
        self, timeout: int, wait_for: Mapping[str, int], ready_before: Mapping[str, int], check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` is called before each look, and may end the drain with an error."""

        def remaining() -> str | None:
            check()
            return self._remaining()

        self._ready_before = ready_before
        _let_pods_end(self._api, self._node, wait_for, check)
        wait_until_clear(remaining, timeout)

    def evictable(self, pods: list[Json]) -> list[Json]:
        """Checked on every listing: a Pod may have arrived since the assessment."""
        findings = eviction.check_pods(self._node, self._budgets.summarize(pods).get(self._node, []))
        if refused := blockers(apply_waivers(findings, self._waivers)):
            raise RefitError("; ".join(f"{finding.id}: {finding.evidence}" for finding in refused))
        return [pod for pod in pods if _would_be_evicted(pod)]

    def _remaining(self) -> str | None:
        """Asks once for each Pod that has to go, and says what is still there."""
        pods = workloads.pods_on(self._api, self._node)
        # A Pod that takes an evicted one's place tolerates the cordon, and would come back for ever. It stays, as under kubectl.
        moved = {objects.workload_of(pod) for pod in self.evicted.values()}
        self.staying |= {pod["metadata"]["uid"] for pod in pods if objects.workload_of(pod) in moved} - self._due
        self._due |= {pod["metadata"]["uid"] for pod in pods} - self.staying
        due = self.evictable([pod for pod in pods if pod["metadata"]["uid"] in self._due])
        node = self._api.get(f"/api/v1/nodes/{self._node}")
        if self._uid not in (None, node["metadata"]["uid"]):
            raise RefitError(f"the Node {self._node} has been replaced")
        self._attachments.note(node)
        has_kubelet = objects.is_ready(node)
        if not has_kubelet:
            # Nobody is there to confirm that a Pod has ended, or to unmount its volumes.
            due = [pod for pod in due if not objects.is_leaving(pod)]
        held = self._held_back(due) if has_kubelet else {}
        with ThreadPoolExecutor(_EVICTIONS_AT_ONCE) as pool:
            obstacles = "; ".join([*pool.map(self._evict, [pod for pod in due if objects.full_name(pod) not in held]), *held.values()])
        if obstacles or not has_kubelet:
            return obstacles
        volumes = self._attachments.left(pods)
        return f"the volumes {', '.join(volumes)} are still attached" if volumes else None

    def _held_back(self, due: list[Json]) -> dict[str, str]:
        """Says by Pod why it has to wait, so that a stateful workload with no budget keeps its majority.

        A replacement that fits nowhere else comes only with this node, and is not waited for.
        """
        ready = [pod for pod in due if objects.is_ready(pod) and not objects.is_leaving(pod)]
        by_owner = defaultdict(list)
        for pod in self._budgets.summarize(ready).get(self._node, []):
            if pod["stateful"] and not pod["budgets"] and not recovery.is_waived(pod["owner"], self._waivers):
                by_owner[pod["owner"]].append(pod["name"])
        owners, held = workloads.Owners(self._api), {}
        for owner, names in by_owner.items():
            members = owners.pods_of(owner)
            first = self._members.setdefault(owner, members)
            before = max(self._ready_before.get(owner, 0), workloads.count_ready(first))
            size = max(len(first), before)
            stuck = {pod["metadata"]["uid"] for pod in members if objects.is_unschedulable(pod)}
            if stuck - {pod["metadata"]["uid"] for pod in first} or len(stuck) > size - before:
                continue
            may_go = max(before - (size // 2 + 1), 1) - (before - workloads.count_ready(members))
            for name in names[max(may_go, 0) :]:
                held[name] = f"Pod {name} waits until {recovery.shown(owner)} has replaced an evicted Pod"
        return held

    def _evict(self, pod: Json) -> str:
        """Says why the Pod is still there."""
        uid, name, finalizers = pod["metadata"]["uid"], objects.full_name(pod), pod["metadata"].get("finalizers")
        if objects.is_leaving(pod):
            return f"Pod {name} is still terminating" + (f" (finalizers: {', '.join(finalizers)})" if finalizers else "")
        refusal, stands_until = self._refusals.get(uid, ("", 0))
        if time.monotonic() < stands_until:
            return refusal
        try:
            evictions.evict(self._api, pod["metadata"]["namespace"], pod["metadata"]["name"], uid)
        except ApiError as error:
            refusal = f"Pod {name} cannot be evicted: {evictions.reason(error)}"
            if not evictions.is_put_off(error):
                raise RefitError(refusal) from None
            self._refusals[uid] = (refusal, time.monotonic() + error.retry_after)
            return refusal
        self.evicted[uid] = pod
        return f"Pod {name} is still terminating"


def _would_be_evicted(pod: Json) -> bool:
    """A finished Pod runs nothing, and evicting it would only delete its logs."""
    return not objects.resident_id(pod) and not objects.is_finished(pod)


def _has_kubelet(api: Api, node: str) -> bool:
    return objects.is_ready(api.get(f"/api/v1/nodes/{node}"))
