from ..module_utils.probes.node import SUBJECTS
from ..plugin_utils import node_facts
from ..plugin_utils.ansible_side.action import ROOT_OPTION, RefitAction
from ..plugin_utils.nested import Json, dig


class ActionModule(RefitAction):
    OPTIONS = ROOT_OPTION

    def perform(self, options: Json) -> Json:
        reading = self.read_node(list(SUBJECTS))
        facts = node_facts.describe(reading)
        if (path := dig(facts, "kubelet", "static_pod_path")) and path not in reading.listings:
            facts = node_facts.describe(self.read_node(list(SUBJECTS), [path]))
        return {"node": facts}
