"""A client behind a load balancer: it calls the web Service through every Node that is in service, and logs each call."""

import http.client
import json
import sys
import time
from typing import Any

from kubernetes import client, config

from . import process
from .cluster import call_web, is_ready
from .layout import Machine, state_dir
from .scenario import MACHINES


def start() -> None:
    process.start(state_dir(), "client", sys.executable, "-u", "-m", __name__)


def stop() -> None:
    process.stop(state_dir(), "client")


def calls() -> list[dict[str, Any]]:
    lines = (state_dir() / "client.log").read_text().splitlines(keepends=True)
    return [json.loads(line) for line in lines if line.endswith("\n")]


def _in_service(api: Any) -> list[Machine]:
    nodes = json.loads(api.list_node(_preload_content=False).data)["items"]
    names = [node["metadata"]["name"] for node in nodes if is_ready(node) and not node["spec"].get("unschedulable")]
    return [machine for machine in MACHINES if machine.node in names]


def _main() -> None:
    config.load_kube_config()  # type: ignore[no-untyped-call]
    api = client.CoreV1Api()
    while True:
        machines = _in_service(api)
        if not machines:
            print(json.dumps({"time": time.time(), "node": None, "error": "no Node is in service"}))
        for machine in machines:
            try:
                outcome = {"pod": call_web(machine)}
            except (OSError, http.client.HTTPException) as error:
                outcome = {"error": str(error)}
            print(json.dumps({"time": time.time(), "node": machine.node, **outcome}))
        # Each call costs an emulated guest a process.
        time.sleep(1)


if __name__ == "__main__":
    _main()
