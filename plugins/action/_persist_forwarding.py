from ..plugin_utils.ansible_side.action import RUN_OPTION, RefitAction
from ..plugin_utils.model.edits import Edit
from ..plugin_utils.model.nested import Json

_PATH = "/etc/sysctl.d/zz-refit-ip-forward.conf"
_TEXT = b"# Written by refit.k8s. kube-proxy sets this only in ipvs mode.\nnet.ipv4.ip_forward = 1\n"


class ActionModule(RefitAction):
    OPTIONS = RUN_OPTION

    def perform(self, options: Json) -> Json:
        return self.write_node("kube_proxy", [Edit(_PATH, after=_TEXT)])
