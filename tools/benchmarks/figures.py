import resource
import statistics
import time
from collections.abc import Callable

# A ratio is the median of this many.
PAIRS = 3


def seconds_of(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def cpu_seconds() -> float:
    """Of every process that this one has waited for so far, with the children that those waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def show(work: str, figure: float, goal: float, detail: str) -> None:
    print(f"{work}: {figure:.3g} ({'within' if figure <= goal else 'MISSES'} the goal of {goal}); {detail}", flush=True)


def show_ratio(work: str, seconds: float, beside: float, goal: float) -> None:
    show(work, seconds / beside, goal, f"{seconds:.1f} s and {beside:.1f} s")


def show_median(work: str, figures: list[float], goal: float) -> None:
    show(work, statistics.median(figures), goal, f"the median of {len(figures)}, from {min(figures):.3g} to {max(figures):.3g}")
