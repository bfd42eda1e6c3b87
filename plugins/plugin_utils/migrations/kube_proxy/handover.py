"""Gives nodes a new Pod of the original DaemonSet, a batch at a time. The old Pod is gone first, and the rules stay, as in any restart."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ....module_utils.errors import RefitError
from ....module_utils.waiting import wait_until_clear
from ...api import objects
from ...api.client import Api
from ...api.errors import ignoring
from ...api.objects import PROXY_LABEL
from ...model.nested import Json, dig
from . import daemon_sets, first_sync, revisions
from .daemon_sets import HANDOVER_LABEL, NO_PROXY, ORIGINAL, PODS, Installation

_NODES = "/api/v1/nodes"
# The handover label's value where no Pod of the original has to go.
_NO_POD = "none"
# A DaemonSet that has made no Pod after this many seconds is being refused, and its node should not wait for the whole timeout.
_CREATION_TIMEOUT = 60
# What one batch is assumed to take.
BATCH_SECONDS = 60


@dataclass(frozen=True)
class Handover:
    """All progress is in the Nodes' labels, so a later run goes on where this one has stopped."""

    api: Api
    installation: Installation
    mode: str
    batch_size: int
    timeout: int
    # How the second DaemonSet takes a failed node back: instead of the original, or beside one that is not kept off its nodes.
    way_back: Literal["instead", "beside"] | None = None

    def resume(self) -> None:
        """Finishes the nodes that an interrupted run has begun, before any other loses its Pod."""
        selectors = (HANDOVER_LABEL, f"{PROXY_LABEL}={NO_PROXY}")
        begun = {node["metadata"]["name"]: node for selector in selectors for node in self.api.items(_NODES, labelSelector=selector)}
        for name, node in begun.items():
            if not objects.is_ready(node):
                self._leave_with_a_proxy(name)
        self._hand_over([name for name, node in begun.items() if objects.is_ready(node)])

    def run(self, names: list[str]) -> None:
        """Passes over a Node that is gone, or is not Ready and so could not confirm that its Pod has ended."""
        for start in range(0, len(names), self.batch_size):
            # Time for the batch, for its way back, and for the end of the run.
            if self.api.seconds_left < 3 * BATCH_SECONDS:
                raise RefitError("the credentials are about to end, so no more nodes are handed over. Renew them, and run finalize again")
            batch = [name for name in names[start : start + self.batch_size] if objects.is_ready(self._node(name))]
            self._hand_over(batch)

    def _hand_over(self, batch: list[str]) -> None:
        if not batch:
            return
        first_sync.raise_verbosity(self.api, self.installation)
        unconfirmed = list(batch)
        try:
            for name in batch:
                self._begin(name)
            _wait_for_each(list(batch), self._end_old_pod, self.timeout)
            _wait_for_each(list(batch), self._lacks_new_pod, min(self.timeout, _CREATION_TIMEOUT))
            _wait_for_each(unconfirmed, self._confirm, self.timeout)
        except RefitError as error:
            state = self._recover(unconfirmed)
            raise RefitError(f"kube-proxy's handover has stopped: {error}. {state}. Remove the cause, and run finalize again") from error

    def _begin(self, name: str) -> None:
        node = self._node(name)
        if _label(node, HANDOVER_LABEL) and _label(node, PROXY_LABEL) != self.mode:
            return
        pods = self._pods_of_original(name)
        labels = {HANDOVER_LABEL: pods[0]["metadata"]["uid"] if pods else _NO_POD}
        if _label(node, PROXY_LABEL):
            labels[PROXY_LABEL] = NO_PROXY
        self._set_labels(name, labels)

    def _end_old_pod(self, name: str) -> str | None:
        """Lets the original's Pod start as soon as the node has no other. Returns what is still in the way."""
        node = self._node(name)
        if not (old_uid := _label(node, HANDOVER_LABEL)):
            return None
        pods = daemon_sets.pods_on(self.api, name)
        # Where both DaemonSets have a Pod, the second's goes first. The original's then restarts, since its rules may be stale.
        if seconds := [pod for pod in pods if not daemon_sets.is_of_original(pod)]:
            return f"Pod {objects.full_name(seconds[0])} is still there"
        if old := next((pod for pod in pods if pod["metadata"]["uid"] == old_uid), None):
            if not objects.is_leaving(old):
                self.api.delete(f"{PODS}/{old['metadata']['name']}")
            return f"Pod {objects.full_name(old)} is still there"
        if _label(node, PROXY_LABEL):
            self._set_labels(name, {PROXY_LABEL: None})
        return None

    def _lacks_new_pod(self, name: str) -> str | None:
        if self._new_pod(name) or not _label(self._node(name), HANDOVER_LABEL):
            return None
        return f"DaemonSet {ORIGINAL} has made no Pod; see its events"

    def _confirm(self, name: str) -> str | None:
        """Ends the node's handover once its new Pod has synced. Returns what is still in the way."""
        if not _label(self._node(name), HANDOVER_LABEL):
            return None
        if not (pod := self._new_pod(name)):
            return f"DaemonSet {ORIGINAL} has no Pod there"
        if obstacle := first_sync.not_synced(self.api, pod, self.mode):
            return obstacle
        revisions.note_synced(self.api, pod, self.mode)
        self._set_labels(name, {HANDOVER_LABEL: None})
        return None

    def _recover(self, names: list[str]) -> str:
        """Gives the failed batch back to the second DaemonSet where it can, and returns the state of its nodes in words."""
        try:
            begun = [name for name in names if _label(self._node(name), HANDOVER_LABEL)]
            if self.way_back == "instead":
                for name in begun:
                    self._set_labels(name, {PROXY_LABEL: NO_PROXY})
                with contextlib.suppress(RefitError):
                    _wait_for_each(begun, self._go_back, self.timeout)
            elif self.way_back == "beside":
                for name in begun:
                    self._set_labels(name, {PROXY_LABEL: self.mode, HANDOVER_LABEL: None})
            for name in names:
                self._leave_with_a_proxy(name)
            owners = {name: daemon_sets.second_name(self.mode) if _label(self._node(name), PROXY_LABEL) else ORIGINAL for name in names}
        except RefitError as error:
            return f"{', '.join(names)} may have no kube-proxy ({error})"
        return ", ".join(f"Node {name} is left to the DaemonSet {owner}" for name, owner in owners.items())

    def _go_back(self, name: str) -> str | None:
        if self._pods_of_original(name):
            return "the original's Pod is still there"
        self._leave_with_a_proxy(name)
        return None

    def _leave_with_a_proxy(self, name: str) -> None:
        """Gives a node that neither DaemonSet serves to one that cannot meet a Pod of the other there."""
        if _label(self._node(name), PROXY_LABEL) != NO_PROXY:
            return
        if self.way_back == "instead" and not self._pods_of_original(name):
            self._set_labels(name, {PROXY_LABEL: self.mode, HANDOVER_LABEL: None})
        else:
            self._set_labels(name, {PROXY_LABEL: None})

    def _node(self, name: str) -> Json:
        return self.api.find(f"{_NODES}/{name}") or {}

    def _pods_of_original(self, name: str) -> list[Json]:
        return [pod for pod in daemon_sets.pods_on(self.api, name) if daemon_sets.is_of_original(pod)]

    def _new_pod(self, name: str) -> Json | None:
        return next((pod for pod in self._pods_of_original(name) if not objects.is_leaving(pod)), None)

    def _set_labels(self, name: str, labels: Json) -> None:
        with ignoring(404):
            self.api.request("PATCH", f"{_NODES}/{name}", {"metadata": {"labels": labels}})


def _label(node: Json, key: str) -> str | None:
    value: str | None = dig(node, "metadata", "labels", key)
    return value


def _wait_for_each(waiting: list[str], obstacle: Callable[[str], str | None], timeout: int) -> None:
    """Asks for each node in turn, and takes it off `waiting` once it is clear. So a slow node does not hold up the others."""

    def obstacles() -> str:
        found = []
        for name in list(waiting):
            if text := obstacle(name):
                found.append(f"on {name}, {text}")
            else:
                waiting.remove(name)
        return "; ".join(found)

    wait_until_clear(obstacles, timeout)
