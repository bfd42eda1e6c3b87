from ..module_utils import versions
from ..plugin_utils.ansible_side.action import RUN_OPTION, RefitAction
from ..plugin_utils.migrations.kube_proxy import host_files
from ..plugin_utils.model.nested import Json
from ..plugin_utils.model.releases import NFTABLES


class ActionModule(RefitAction):
    OPTIONS = {"mode": {"type": "str", "required": True}, "manifests": {"type": "path"}, **RUN_OPTION}

    def perform(self, options: Json) -> Json:
        reading = self.read_node(["system", "proxy"], [options["manifests"]] if options["manifests"] else [])
        liberal_tcp = versions.older(reading.facts["system"]["kernel"], NFTABLES["kernel_with_liberal_tcp"])
        return self.write_node("kube_proxy", host_files.edits(reading, options["mode"], liberal_tcp))
