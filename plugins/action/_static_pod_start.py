from ..plugin_utils.ansible_side.action import NodeModuleAction


class ActionModule(NodeModuleAction):
    MODULE = "_static_pod_start"
