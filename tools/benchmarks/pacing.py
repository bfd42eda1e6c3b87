"""A simulated fleet of 300 nodes, rolled in batches and as a window. The planner and the window's rule are the real ones."""

import heapq
import math
import random
import statistics
from collections import Counter
from dataclasses import replace

from plugins.plugin_utils.plan import batches
from plugins.plugin_utils.plan.batches import ZONE_LABEL, Candidate, Limits

from .figures import show, show_median

NODES, KINDS, WORKLOADS, SEEDS = 300, 16, 600, 9
# In minutes: the usual drain and the slow one in five, and the rest of a node's turn. Both ways a node takes 15 on average.
UNEVEN, EVEN, REST = (3, 13), (5, 5), 10
CHANGE_WINDOW = 240
# Every budget allows one disruption. `assess` asks for twice the size in forks.
LIMITS = Limits(size=NODES // 10, forks=NODES // 5, disruptions_allowed={f"app-{app}": 1 for app in range(WORKLOADS // 2)})


class Fleet:
    """Evicted Pods are ready elsewhere when their drain ends, and are not evicted again."""

    def __init__(self, seed: int, drains: tuple[int, int]) -> None:
        chance, names = random.Random(seed), [f"node-{index:03}" for index in range(NODES)]
        budgets = {name: Counter[str]() for name in names}
        for budget in LIMITS.disruptions_allowed:
            for name in chance.sample(names, chance.randint(2, 10)):
                budgets[name][budget] += 1
        slow = set(chance.sample(names, NODES // 5))
        self._drain = {name: drains[name in slow] for name in names}
        self._nodes = {}
        for index, name in enumerate(names):
            kind = f"kind-{chance.randrange(KINDS)}"
            self._nodes[name] = Candidate(name, kind, frozenset([kind]), {ZONE_LABEL: "abc"[index % 3]}, budgets[name])

    def roll(self, pacing: str, length: float) -> list[float]:
        """Returns the minutes that it uses of each change window. No node starts that might not end in its window."""
        left, used = dict(self._nodes), []
        while left:
            proven = {node.kind for name, node in self._nodes.items() if name not in left}
            plan = batches.plan([replace(node, unproven=node.unproven - proven) for node in left.values()], LIMITS)
            now, last_start = 0.0, length - max(self._drain.values()) - REST
            for group in batches.stages(plan) if pacing == "window" else [batch.nodes for batch in plan]:
                if now <= last_start and pacing == "window":
                    now = self._slide(group, left, now, last_start)
                elif now <= last_start:
                    now += max(self._drain[left.pop(name).name] for name in group) + REST
            used.append(now)
        return used

    def _slide(self, stage: list[str], left: dict[str, Candidate], now: float, last_start: float) -> float:
        """Returns when the last node that it has started ends."""
        waiting, out, events = list(stage), dict[str, Candidate](), list[tuple[float, bool, str]]()
        while True:
            for name in waiting[: LIMITS.forks - len(out)] if now <= last_start else []:
                if not batches.obstacle(left[name], out.values(), LIMITS):
                    out[name] = left.pop(name)
                    waiting.remove(name)
                    heapq.heappush(events, (now + self._drain[name], False, name))
                    heapq.heappush(events, (now + self._drain[name] + REST, True, name))
            if not events:
                return now
            now, has_ended, name = heapq.heappop(events)
            if has_ended:
                del out[name]
            else:
                out[name] = batches.drained(out[name])


def measure() -> None:
    fleets = [Fleet(seed, UNEVEN) for seed in range(SEEDS)]
    ratios = [fleet.roll("window", math.inf)[0] / fleet.roll("batches", math.inf)[0] for fleet in fleets]
    show_median("300 simulated nodes as a window, beside batches", ratios, 0.7)
    for name, drains in (("15 minutes a node", EVEN), ("one slow drain in five", UNEVEN)):
        for pacing, goal in (("batches", 2), ("window", 1)):
            used = [Fleet(seed, drains).roll(pacing, CHANGE_WINDOW) for seed in range(SEEDS)]
            detail = f"the most of {SEEDS} fleets, which use a median of {statistics.median(map(sum, used)):.0f} min"
            show(f"change windows of 4 hours with {name} and refit_pacing={pacing}", max(map(len, used)), goal, detail)
