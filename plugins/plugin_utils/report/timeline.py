"""When each node entered each phase. Every task is a fork, so they append to one file in the run's temporary folder."""

import json
from collections import defaultdict
from datetime import datetime, timezone
from pathlib import Path

from ..model.nested import Json


def record(path: Path, node: str, phase: str, now: float) -> None:
    with open(path, "a", encoding="utf-8") as file:
        file.write(json.dumps([node, phase, now]) + "\n")


def read(path: Path, now: float) -> dict[str, list[Json]]:
    """By node. A node that never got to `done` was in its last phase until now."""
    if not path.exists():
        return {}
    by_node = defaultdict(list)
    for node, phase, start in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        by_node[node].append((phase, start))
    return {
        node: [
            {"phase": phase, "start": moment(start), "seconds": round(max(end - start, 0), 1)}
            for (phase, start), (_next, end) in zip(events, [*events[1:], ("", now)], strict=True)
            if phase != "done"
        ]
        for node, events in by_node.items()
    }


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="seconds")
