"""How long a roll takes: from the times of this cluster's finished nodes, and from assumed times until there are some. Pure."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..api.objects import DEFAULT_GRACE
from ..model.facts import NodeFacts
from ..model.nested import Json, dig

# By a node's cost, without the soak. With the default soak they make 15 minutes for a node that reboots.
_ASSUMED = {"none": 120, "drain": 480, "restart": 540, "reboot": 840}
# The slowest of nine nodes is about the 90th percentile.
_CAUTIOUS_COUNT = 9


@dataclass
class Times:
    soak: int = 0
    # What the Pods that stay on a node may take to stop, beyond what the assumed times allow for.
    stop: int = 0
    # The seconds that finished nodes took, by their cost.
    measured: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def of_cluster(cls, nodes: Mapping[str, NodeFacts], soak: int, stop: int) -> "Times":
        times = cls(soak, stop)
        for node in nodes.values():
            # Release 0.2.0 stored a negative time where the controller's clock had stepped back.
            if (took := dig(node, "progress", "took")) and took["seconds"] >= 0:
                times.add(took["cost"], took["seconds"])
        return times

    def add(self, cost: str, seconds: int) -> None:
        self.measured.setdefault(cost, []).append(seconds)

    def basis(self, costs: Sequence[str]) -> int:
        """Returns the number of finished nodes that stand behind an estimate for these."""
        return sum(len(self.measured.get(cost, [])) for cost in set(costs))

    def of_batch(self, costs: Sequence[str]) -> int:
        """A batch takes as long as its slowest node."""
        return max(self._slowest_of(count, cost) for cost, count in Counter(costs).items())

    def at_worst(self, costs: Sequence[str]) -> int:
        """As `of_batch`, but a time that nine nodes in ten have kept."""
        return max(self._slowest_of(max(count, _CAUTIOUS_COUNT), cost) for cost, count in Counter(costs).items())

    def _slowest_of(self, count: int, cost: str) -> int:
        if not (seconds := sorted(self.measured.get(cost, []))):
            return _ASSUMED[cost] + self.soak + (self.stop if cost in ("restart", "reboot") else 0)
        return seconds[math.ceil(len(seconds) * count / (count + 1)) - 1]


def longest_stop(cluster: Json, nodes: Iterable[str]) -> int:
    """Returns `Times.stop` for the slowest of these nodes. Pods of one priority stop together."""
    longest = 0
    for node in nodes:
        by_priority: dict[int, int] = {}
        for pod in [pod for pod in dig(cluster, "pods", node, default=[]) if pod["resident"]]:
            by_priority[pod["priority"]] = max(by_priority.get(pod["priority"], 0), pod["grace"] - DEFAULT_GRACE)
        longest = max(longest, sum(by_priority.values()))
    return longest


def change_windows(batch_seconds: Sequence[int], length: int) -> int:
    """Returns how many change windows the batches fill, if none starts that would not end in time. A longer batch gets one to itself."""
    count, left = 0, 0
    for seconds in batch_seconds:
        if seconds > left or not count:
            count, left = count + 1, length
        left -= seconds
    return count
