"""How long a roll takes: first from assumed times, then corrected by the batches that are done."""

from ..model.work import NodeWork

# Assumed, not measured. With the default soak they make 15 minutes for a node that reboots.
_SECONDS = {"drain": 240, "restart": 60, "reboot": 300, "verify": 120, "settle": 120}


def of_batch(batch: list[NodeWork], soak: int) -> int:
    """Returns the seconds of a batch, whose nodes take each step together."""
    steps = ["verify"]
    if any(work.drains for work in batch):
        steps += ["drain", "settle"]
    if any(work.restarts for work in batch):
        steps.append("restart")
    if any(work.reboots for work in batch):
        steps.append("reboot")
    return soak + sum(_SECONDS[step] for step in steps)


def time_left(estimates: list[int], done: int, elapsed: float | None) -> float:
    return sum(estimates[done:]) * (elapsed / sum(estimates[:done]) if done and elapsed else 1)
