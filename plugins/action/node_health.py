import re

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import API_OPTIONS, ApiAction
from ..plugin_utils.api import health
from ..plugin_utils.nested import Json


class ActionModule(ApiAction):
    OPTIONS = {
        "node": {"type": "str", "required": True},
        "boot_id": {"type": "str"},
        "runtime_version": {"type": "str"},
        "pods": {"type": "list", "elements": "str", "default": []},
        "resources": {"type": "dict", "default": {}},
        "probe_image": {"type": "str"},
        "soak": {"type": "int", "default": 0},
        "timeout": {"type": "int", "default": 600},
        **API_OPTIONS,
    }

    def perform(self, options: Json) -> Json:
        if malformed := [pod for pod in options["pods"] if not re.fullmatch(r"(DaemonSet|static)/[^/]+/[^/]+", pod)]:
            raise RefitError(f"{malformed[0]} is neither DaemonSet/NAMESPACE/NAME nor static/NAMESPACE/POD")
        with self.api(patience=options["timeout"]) as api:
            health.verify(api, options, self.check_mode)
        return {}
