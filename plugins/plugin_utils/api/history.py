"""The annotation with a node's turns. It changes in the same writes as the node's progress, and outlasts finalize."""

import json
from collections.abc import Callable

from ..model.facts import NodeFacts
from ..model.history import History, Turn
from ..model.nested import Json, dig
from ..model.progress import Phase
from ..model.work import Failure, NodeWork
from .client import Api

ANNOTATION = "refit.k8s/history"


def read(node: Json) -> History:
    return History.from_text(dig(node, "metadata", "annotations", ANNOTATION))


def entering(api: Api, node: Json, work: NodeWork, phase: Phase) -> dict[str, str]:
    """Returns the annotation with this phase begun."""
    return _changed(api, node, work.turn, lambda turn, now: turn.entering(phase, now))


def finalized(api: Api, node: Json, turn: Turn) -> dict[str, str]:
    return _changed(api, node, turn, lambda started, now: started.finishing(now))


def note_finalize(api: Api, name: str, turn: Turn) -> None:
    api.modify(f"/api/v1/nodes/{name}", lambda node: {"metadata": {"annotations": finalized(api, node, turn)}})


def awaiting_finalize(node: NodeFacts) -> set[str]:
    """Returns the migrations that refit has made on the node, and that no finalize and no rollback has followed."""
    turns = History.from_json(node["history"]).turns
    # Release 0.1.0 kept no history.
    awaiting = set(dig(node, "progress", "edits", default={})) - {name for turn in turns for name in turn.migrations}
    for turn in turns:
        if turn.result == "finished" and turn.action == "migrate":
            awaiting.update(turn.migrations)
        elif turn.result == "finished":
            awaiting.difference_update(turn.migrations)
    return awaiting if node["progress"] else set()


def note_failure(api: Api, work: NodeWork, failure: Failure) -> None:
    def patch(node: Json) -> Json | None:
        annotations = _changed(api, node, work.turn, lambda turn, now: turn.failing(failure.step, failure.cause, failure.state, now))
        return {"metadata": {"annotations": annotations}} if annotations and work.is_for(node) else None

    api.modify(f"/api/v1/nodes/{work.node}", patch)


def _changed(api: Api, node: Json, turn: Turn | None, change: Callable[[Turn, str], Turn]) -> dict[str, str]:
    history, now = read(node), api.now.isoformat(timespec="seconds")
    if history.error or not turn:
        return {}
    return {ANNOTATION: json.dumps(history.with_turn(change(history.continuing(turn, now), now)).as_json())}
