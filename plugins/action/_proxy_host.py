import time

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.roll import RollAction
from ..plugin_utils.api.client import Api
from ..plugin_utils.migrations.kube_proxy import services
from ..plugin_utils.model.nested import Json


class ActionModule(RollAction):
    OPTIONS = {"step": {"type": "str", "choices": ["baseline", "stop", "start", "compare"], "required": True}, "mode": {"type": "str"}}
    _requires_connection = True
    _supports_check_mode = False

    def perform(self, options: Json) -> Json:
        step, work, timeout = options["step"], self.state("_work"), self.settings["verify_timeout"]
        origin = work["before"]["kube_proxy"] if work["action"] == "migrate" else None
        details = {**work["proxy"], "mode": options["mode"], "origin": origin, "timeout": timeout, "run": work["run"]}
        with self.api(patience=timeout) as api:
            if step == "compare":
                return self._compare(api, {**details, "probes": [services.api_probe(api)]})
            if step == "baseline":
                details["probes"] = services.sample(api, work["node"])
            if step == "stop":
                details["node_ports"] = services.node_ports(api)
        return self.on_node("_proxy_host", step=step, details=details)

    def _compare(self, api: Api, details: Json) -> Json:
        deadline = time.monotonic() + details["timeout"]
        without: list[str] = []
        while silent := self.on_node("_proxy_host", step="compare", details={**details, "without": without})["silent"]:
            # A Service that has lost its endpoints meanwhile says nothing about the proxy.
            gone = [name for name in {probe["service"] for probe in silent} if not services.has_endpoints(api, name)]
            if time.monotonic() >= deadline and not set(gone) - set(without):
                named = ", ".join(f"{probe['kind']} {probe['address']}:{probe['port']} of {probe['service']}" for probe in silent[:5])
                raise RefitError(f"after {details['timeout']} s, these do not answer from the node as they did: {named}")
            without += gone
        return {}
