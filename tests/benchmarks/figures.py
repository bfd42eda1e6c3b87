import time


def seconds_of(work):
    started = time.monotonic()
    work()
    return time.monotonic() - started


def show(work, figure, goal, detail):
    print(f"{work}: {figure:.3g} ({'within' if figure <= goal else 'MISSES'} the goal of {goal}); {detail}", flush=True)


def show_ratio(work, seconds, beside, goal):
    show(work, seconds / beside, goal, f"{seconds:.1f} s and {beside:.1f} s")
