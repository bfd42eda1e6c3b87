import re
from dataclasses import replace

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import API_OPTIONS, RefitAction
from ..plugin_utils.api.health import Expected, HealthCheck
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import variables


class ActionModule(RefitAction):
    OPTIONS = {
        "node": {"type": "str", "required": True},
        "boot_id": {"type": "str"},
        "runtime_version": {"type": "str"},
        "pods": {"type": "list", "elements": "str", "default": []},
        "resources": {"type": "dict", "default": {}},
        "probe_image": {"type": "str"},
        "probe_namespace": {"type": "str", "default": "kube-system"},
        "probe_patch": {"type": "dict", "default": {}},
        "check_memory_max": {"type": "bool", "default": False},
        "soak": {"type": "int", "default": 0},
        "timeout": {"type": "int", "default": 600},
        **API_OPTIONS,
    }

    def perform(self, options: Json) -> Json:
        if malformed := [pod for pod in options["pods"] if not re.fullmatch(r"(DaemonSet|static)/[^/]+/[^/]+", pod)]:
            raise RefitError(f"{malformed[0]} is neither DaemonSet/NAMESPACE/NAME nor static/NAMESPACE/POD")
        options = {**options, **{name: variables.option(name, options[name]) for name in ("probe_namespace", "probe_patch")}}
        expected = Expected(**{name: value for name, value in options.items() if name not in API_OPTIONS})
        if self.check_mode:
            expected = replace(expected, probe_image=None)
        with self.api(patience=options["timeout"]) as api, HealthCheck(api, expected) as health:
            health.wait(self.node)
        return {}
