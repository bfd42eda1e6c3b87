import re
from dataclasses import replace

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.api.health import Expected, HealthCheck
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import variables


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        if malformed := [pod for pod in options["pods"] if not re.fullmatch(r"(DaemonSet|static)/[^/]+/[^/]+", pod)]:
            raise RefitError(f"{malformed[0]} is neither DaemonSet/NAMESPACE/NAME nor static/NAMESPACE/POD")
        options = {**options, **{name: variables.option(name, options[name]) for name in ("probe_namespace", "probe_patch")}}
        expected = Expected(**{name: value for name, value in options.items() if name not in ("kubeconfig", "context")})
        if self.check_mode:
            expected = replace(expected, probe_image=None)
        with self.api(patience=options["timeout"]) as api, HealthCheck(api, expected) as health:
            health.wait(self.node)
        return {}
