"""What a drain would lose, or wait for in vain."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ..model.findings import Finding, finding, waiver_for
from ..model.nested import Json, dig

CLOSED = "drain.budget_closed"
NEVER_OPENS = "drain.budget_never_opens"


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


def check_costs(node: str, costs: list[Json], waits_for_jobs: bool = False) -> Iterator[Finding]:
    for cost in costs:
        workload, detail = cost["workload"], cost["detail"]
        if cost["kind"] == "job":
            fate = "fails it for good, since its backoffLimit allows no retry" if detail == 0 else "loses its work so far"
            evidence = f"it runs on {node}, and an eviction {fate}"
            yield finding("drain.running_job", workload, evidence)
            if detail == 0 and not waits_for_jobs:
                yield finding("drain.job_fails", workload, evidence)
        elif cost["kind"] == "pinned":
            yield finding("drain.pinned", workload, f"{detail} ties Pod {cost['pod']} to {node}")
        else:
            yield finding("drain.single_replica", workload, f"its only Pod is on {node}")


def count_pods(cluster: Json) -> Counter[str]:
    """Returns how many Pods each workload has on all the nodes."""
    return Counter(workload_of(pod, node) for node, pods in cluster["pods"].items() for pod in pods)


def workload_of(pod: Json, node: str) -> str:
    """A static Pod's name ends with its node's."""
    return str(pod["resident"].removesuffix(f"-{node}") if pod["resident"] else pod["workload"])


def check_budgets(node: str, cluster: Json, pods_of: Mapping[str, int]) -> Iterator[Finding]:
    """`pods_of` counts each workload's Pods in the whole cluster."""
    pinned = {cost["pod"] for cost in cluster["drain_costs"].get(node, []) if cost["kind"] == "pinned"}
    for budget, pods in _by_budget(cluster["pods"].get(node, [])).items():
        room, operator, name = cluster["budget_room"].get(budget), pods[0]["operator"], f"PodDisruptionBudget {budget}"
        if operator and operator["needs_a_replica"] and pods_of[pods[0]["workload"]] == 1:
            operator = None
        stuck = [pod for pod in pods if pod["name"] in pinned and pod["ready"]]
        is_refused = any(pod["refused"] for pod in pods)
        if room == 0 and is_refused and not operator:
            yield finding(NEVER_OPENS, budget, f"{name} would allow no disruption even with all its Pods ready", pods[0]["workload"])
        elif room and len(stuck) > room and not operator:
            evidence = f"{name} lets {room} be down, and {len(stuck)} of its Pods can run only on {node}"
            yield finding(NEVER_OPENS, budget, evidence, pods[0]["workload"])
        elif is_refused and _opens_on_drain(pods, room):
            yield finding("drain.budget_opens_on_drain", budget, f"{pods[0]['operator']['name']} answers a drain of its Pod's node")
        elif is_refused:
            yield finding(CLOSED, budget, f"{name} allows no disruption now", pods[0]["workload"])


def to_wait_for(pods: list[Json], room: Mapping[str, int], waivers: dict[str, str]) -> list[str]:
    """Returns the budgets that have to open before the cordon of these Pods' node. A waiver says that the drain will open one."""
    return [
        budget
        for budget, own in _by_budget(pods).items()
        if any(pod["refused"] for pod in own)
        and not _opens_on_drain(own, room.get(budget))
        and not any(waiver_for(name, budget, waivers, own[0]["workload"]) for name in (CLOSED, NEVER_OPENS))
    ]


def _opens_on_drain(pods: list[Json], room: int | None) -> bool:
    """A budget with room is closed because a Pod is not ready, whoever its operator is."""
    return not room and dig(pods[0]["operator"], "opens") == "on_drain"


def _by_budget(pods: list[Json]) -> dict[str, list[Json]]:
    found = defaultdict(list)
    for pod in [pod for pod in pods if not pod["resident"]]:
        for budget in pod["budgets"]:
            found[budget].append(pod)
    return dict(sorted(found.items()))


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
