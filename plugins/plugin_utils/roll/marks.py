"""What a run puts on the waiting Nodes before the first of them starts: the taint that steers Pods."""

from collections.abc import Mapping

from ..api import steering
from ..api.client import Api
from ..model.facts import NodeFacts
from ..plan.assessment import Assessment
from .run import Run


def choose(run: Run, nodes: Mapping[str, NodeFacts], result: Assessment) -> None:
    if run.check_mode or run.command == "stage":
        return
    run.left_steered = [name for name, node in nodes.items() if node["steered"]]
    if run.settings.steer_pods:
        run.to_steer = [work.node for work in result.work.values() if work.evicts and not work.is_resumed]


def put(run: Run) -> None:
    if not (run.to_steer or run.left_steered):
        return
    with run.api(patience=60) as api, run.keeping_lock(api):
        for name in sorted({*run.to_steer, *run.left_steered}):
            steering.steer(api, name, name in run.to_steer)


def remove(run: Run, api: Api) -> None:
    for name in sorted({*run.to_steer, *run.left_steered} - set(run.ledger.finished)):
        steering.steer(api, name, False)
