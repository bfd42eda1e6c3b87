from ..module_utils.probes.node import SUBJECTS
from ..plugin_utils.ansible_side.action import ROOT_OPTION, RefitAction, plain
from ..plugin_utils.model.nested import Json, dig
from ..plugin_utils.plan import node_facts


class ActionModule(RefitAction):
    OPTIONS = ROOT_OPTION

    def perform(self, options: Json) -> Json:
        reading = self.read_node(list(SUBJECTS))
        targets = plain(dig(self.variables.get("_refit"), "settings"))
        facts = node_facts.describe(reading, targets)
        if (path := dig(facts, "kubelet", "static_pod_path")) and path not in reading.listings:
            facts = node_facts.describe(self.read_node(list(SUBJECTS), [path]), targets)
        return {"node": facts}
