import re
import shlex

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import API_OPTIONS, RefitAction
from ..plugin_utils.api import health
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = {
        "node": {"type": "str", "required": True},
        "boot_id": {"type": "str"},
        "runtime_version": {"type": "str"},
        "pods": {"type": "list", "elements": "str", "default": []},
        "resources": {"type": "dict", "default": {}},
        "probe_image": {"type": "str"},
        "check_memory_max": {"type": "bool", "default": False},
        "soak": {"type": "int", "default": 0},
        "timeout": {"type": "int", "default": 600},
        **API_OPTIONS,
    }

    def perform(self, options: Json) -> Json:
        if malformed := [pod for pod in options["pods"] if not re.fullmatch(r"(DaemonSet|static)/[^/]+/[^/]+", pod)]:
            raise RefitError(f"{malformed[0]} is neither DaemonSet/NAMESPACE/NAME nor static/NAMESPACE/POD")
        with self.api(patience=options["timeout"]) as api:
            health.verify(api, options, self.check_mode, self._memory_max if options["check_memory_max"] else None)
        return {}

    def _memory_max(self, pod_uid: str) -> str:
        pattern = shlex.quote(f"*pod{pod_uid.replace('-', '_')}.slice/memory.max")
        # Other Pods' cgroups may vanish during the search, so its exit code says nothing.
        answer = self._low_level_execute_command(
            f"find /sys/fs/cgroup -maxdepth 5 -path {pattern} -exec cat {{}} + 2>/dev/null", sudoable=False
        )
        return "".join(answer["stdout"].split()[-1:])
