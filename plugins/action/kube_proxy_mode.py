from ..plugin_utils.ansible_side.action import API_OPTIONS, RefitAction
from ..plugin_utils.migrations.kube_proxy import services, switch
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = {
        "node": {"type": "str", "required": True},
        "mode": {"type": "str", "choices": ["nftables", "iptables", "ipvs", "none"], "required": True},
        "clean_up": {"type": "bool", "default": False},
        "timeout": {"type": "int", "default": 600},
        **API_OPTIONS,
    }

    def perform(self, options: Json) -> Json:
        with self.api(patience=options["timeout"]) as api:

            def clean_up() -> Json:
                return self.on_node(
                    "_proxy_host", step="clean_up", details={"node_ports": services.node_ports(api), "timeout": options["timeout"]}
                )

            return switch.switch(
                api, options["node"], options["mode"], options["timeout"], self.check_mode, clean_up if options["clean_up"] else None
            )
