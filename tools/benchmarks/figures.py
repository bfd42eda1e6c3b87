import time
from collections.abc import Callable


def seconds_of(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def show(work: str, figure: float, goal: float, detail: str) -> None:
    print(f"{work}: {figure:.3g} ({'within' if figure <= goal else 'MISSES'} the goal of {goal}); {detail}", flush=True)


def show_ratio(work: str, seconds: float, beside: float, goal: float) -> None:
    show(work, seconds / beside, goal, f"{seconds:.1f} s and {beside:.1f} s")
