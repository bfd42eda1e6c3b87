import base64

from ..module_utils.errors import Refusal
from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.formats import kubelet
from ..plugin_utils.migrations.containerd import facts, proof
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = {
        "version": {"type": "str", "required": True},
        "source": {"type": "str", "required": True},
        "config_version": {"type": "int"},
        "remember": {"type": "bool", "default": False},
    }
    _supports_check_mode = False

    def perform(self, options: Json) -> Json:
        reading, version = self.read_node(["kubelet", "containerd"]), options["version"]
        conversion = facts.candidate(reading, version, options["config_version"], kubelet.settings(reading)["cgroup_driver"])
        files = [base64.b64encode(text.encode()).decode() for text in proof.candidate_files(conversion)]
        image = facts.pause_image(conversion, version)
        with self._hidden_from_the_log():
            result = self.on_node("_containerd_proof", version=version, source=options["source"], files=files, image=image)
        if lost := proof.losses(conversion, {name: base64.b64decode(dump).decode() for name, dump in result["dumps"].items()}):
            raise Refusal("containerd.setting_lost", f"on containerd {version}, {'; '.join(lost)}")
        is_noted = options["remember"] and self.on_node("_containerd_proof", proven=facts.proof_digest(conversion, version))["changed"]
        return {"changed": result["changed"] or is_noted}
