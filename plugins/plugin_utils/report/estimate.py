"""How long a roll takes: first from assumed times, then corrected by the batches that are done."""

from ..model.nested import Json

# Assumed, not measured. With the default soak they make 15 minutes for a node that reboots.
_SECONDS = {"drain": 240, "restart": 60, "reboot": 300, "verify": 120, "settle": 120}


def of_batch(jobs: list[Json], soak: int) -> int:
    """A batch's nodes take each step together."""
    steps = {"verify"}
    for job in jobs:
        steps |= {"drain", "settle"} if job.get("drain") else set()
        steps |= {"restart"} if job["restart"] else set()
        steps |= {"reboot"} if reboots(job) else set()
    return soak + sum(_SECONDS[step] for step in steps)


def reboots(job: Json) -> bool:
    return "cgroup" in job["migrations"] and job["goal"]["cgroup"] != job.get("before", {}).get("cgroup")


def time_left(estimates: list[int], done: int, elapsed: float | None) -> float:
    return sum(estimates[done:]) * (elapsed / sum(estimates[:done]) if done and elapsed else 1)
