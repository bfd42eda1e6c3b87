"""What a drain would lose, or wait for in vain."""

from collections.abc import Iterator

from ..model.findings import Finding, finding
from ..model.nested import Json


def check_pods(node: str, pods: list[Json]) -> Iterator[Finding]:
    for pod in [pod for pod in pods if not pod["resident"]]:
        name = pod["name"]
        workload = None if pod["workload"] == f"Pod/{name}" else pod["workload"]
        place = f"Pod {name} of {workload} on {node}" if workload else f"Pod {name} on {node}"
        if pod["awx"]:
            yield finding("drain.awx", name, f"{place} belongs to AWX", workload)
        if not pod["managed"]:
            yield finding("drain.bare_pod", name, f"{place} has no controller")
        if pod["empty_dirs"]:
            yield finding("drain.empty_dir", name, f"{place} has data in the emptyDir {', '.join(pod['empty_dirs'])}", workload)
        if len(pod["budgets"]) > 1:
            yield finding("drain.several_budgets", name, f"{place} is under the budgets {' and '.join(pod['budgets'])}", workload)


def check_costs(node: str, costs: list[Json]) -> Iterator[Finding]:
    for cost in costs:
        workload, detail = cost["workload"], cost["detail"]
        if cost["kind"] == "job":
            fate = "fails it for good, since its backoffLimit allows no retry" if detail == 0 else "loses its work so far"
            yield finding("drain.running_job", workload, f"it runs on {node}, and an eviction {fate}")
        elif cost["kind"] == "pinned":
            yield finding("drain.pinned", workload, f"{detail} ties Pod {cost['pod']} to {node}")
        else:
            yield finding("drain.single_replica", workload, f"its only Pod is on {node}")


def check_budgets(pods: list[Json], allowed: dict[str, int]) -> Iterator[Finding]:
    for budget in sorted({budget for pod in pods if not pod["resident"] for budget in pod["budgets"] if allowed[budget] < 1}):
        yield finding("drain.budget_closed", budget, f"PodDisruptionBudget {budget} allows no disruption now")


def check_room(batches: list[list[str]], cluster: Json) -> Iterator[Finding]:
    """Compares sums of requests, so it misses what only affinities or the size of one Pod rule out."""
    for resource in ("cpu", "memory"):
        free = {
            name: max(node[resource] - sum(pod[resource] for pod in cluster["pods"].get(name, [])), 0)
            for name, node in cluster["nodes"].items()
            if node["ready"] and not node["cordoned"] and not node["tainted"]
        }
        total = sum(free.values())
        for batch in batches:
            evicted = sum(pod[resource] for name in batch for pod in cluster["pods"].get(name, []) if not pod["resident"])
            room = max(total - sum(free.get(name, 0) for name in batch), 0)
            if evicted > room:
                unit, scale = ("cores", 1) if resource == "cpu" else ("GiB", 1 << 30)
                yield finding(
                    "drain.no_room",
                    ",".join(batch),
                    f"its Pods request {evicted / scale:.1f} {unit}, and the other nodes have {room / scale:.1f} free",
                )
