"""Asks the live cluster whether it can spare a node's Pods and data. Every wait for that comes before the cordon."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ..api import objects, recovery, workloads
from ..api.budgets import Budgets
from ..api.client import Api
from ..api.storage import Health, Holdings
from ..model import storage
from ..model.findings import waiver_for
from ..model.nested import Json
from ..model.progress import Progress
from ..model.storage import Faults
from ..model.wording import some
from ..model.work import NodeWork
from ..plan import eviction, schedule
from ..plan.batches import Candidate
from ..plan.storage import LAST_REPLICA, RECOVERING
from .ledger import Ledger
from .run import Run


class Look:
    """One look, in which each thing is read at most once."""

    def __init__(self, run: Run, api: Api) -> None:
        self._run, self._api = run, api
        self.budgets = Budgets(api)
        self._pods: dict[str, list[Json]] = {}

    def as_it_is(self, node: Candidate, work: NodeWork) -> Candidate:
        """Returns the node with the Pods and replicas that it holds now. Earlier drains have moved them since the plan."""
        if not self._takes_pods_away(work):
            return node
        pods = self._pods_on(node.name)
        replicas = schedule.replicas_of(pods, self._holdings.replicas.get(node.name, []))
        return replace(node, budgets=schedule.evicted_by_budget(pods), replicas=replicas)

    def unhealthy_storage(self, works: Sequence[NodeWork], ledger: Ledger) -> str | None:
        """Says what has a fault that it had not before the drains.

        What a node that is out holds has to wait for that node, so it holds up only the other holders, which may not go beside it anyway.
        A node that is down or held takes nothing more away, and its turn may be the cure.
        """
        waiting = [work.node for work in works if work.is_ready and self._takes_pods_away(work)]
        if not waiting or not self._run.storage.checks:
            return None
        health = self._health
        faults = storage.new(health.faults, ledger.old_faults)
        for name, checked in health.checked.items():
            if ledger.returned and checked <= objects.moment(ledger.returned):
                faults.setdefault(name, ["not checked since the last node came back"])
        out = {name for other in ledger.out.values() if other.name not in waiting for name in other.replicas}
        waivers = [self._run.waivers_of(node) for node in waiting] if faults else []
        faults = {
            name: own for name, own in faults.items() if name not in out and not all(waiver_for(RECOVERING, name, of) for of in waivers)
        }
        if faults:
            return f"storage has to recover: {some(storage.described(faults))}"
        # An old fault, or an idle volume, can hide that a drain has cost a replica.
        for node in waiting:
            for volume in self._holdings.last_replicas.get(node, []):
                if not waiver_for(LAST_REPLICA, volume, self._run.waivers_of(node)):
                    return f"storage has to recover: {volume} has its only healthy replica on {node}"
        return None

    def old_faults(self, work: NodeWork, ledger: Ledger) -> Faults | None:
        """Returns the faults that the coming drain will not be blamed for, or None where it has no storage to wait for."""
        if not work.evicts or not self._run.storage.checks:
            return None
        # The storage's own API may need the node that is held.
        if work.node in self._run.held:
            return ledger.old_faults
        return storage.still_old(ledger.old_faults, self._health.faults, self._health.idle)

    def closed_budget(self, work: NodeWork, waivers: dict[str, str]) -> str | None:
        """Says which budget would refuse an eviction, and is not one that opens in answer to the drain."""
        if not self._takes_pods_away(work):
            return None
        closed = eviction.to_wait_for(self._pods_on(work.node), self.budgets.room(), waivers)
        return f"PodDisruptionBudget {some(closed)} allows no disruption" if closed else None

    def missing_replica(self, work: NodeWork, ledger: Ledger, waivers: dict[str, str]) -> str | None:
        """Says which of the node's stateful workloads is not back from another node's drain, whose turn has ended without that wait."""
        owed = [of_node for node, of_node in ledger.owed.items() if node != work.node]
        if not owed or not self._takes_pods_away(work):
            return None
        own = {pod["owner"] for pod in self._pods_on(work.node) if pod["stateful"] and not pod["budgets"]}
        before = {name: max(counts) for name in own if (counts := [of_node[name] for of_node in owed if name in of_node])}
        return recovery.not_recovered(self._api, Progress("done", workloads=before), waivers)

    def _takes_pods_away(self, work: NodeWork) -> bool:
        return work.evicts and work.node not in self._run.held

    def _pods_on(self, node: str) -> list[Json]:
        if node not in self._pods:
            self._pods[node] = self.budgets.summarize(workloads.pods_on(self._api, node)).get(node, [])
        return self._pods[node]

    @cached_property
    def _health(self) -> Health:
        return self._run.storage.health(self._api)

    @cached_property
    def _holdings(self) -> Holdings:
        return self._run.storage.holdings(self._api, self._health)
