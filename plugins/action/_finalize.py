from ..plugin_utils.ansible_side.roll import RollAction
from ..plugin_utils.api import facts, lock, progress
from ..plugin_utils.migrations.cgroup import kubeadm
from ..plugin_utils.migrations.kube_proxy import merge
from ..plugin_utils.migrations.static_pods import gate
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll.variables import MIGRATIONS


class ActionModule(RollAction):
    def perform(self, options: Json) -> Json:
        migrations, timeout = self.settings["migrations"], self.settings["verify_timeout"]
        diff = ""
        with self.api(patience=timeout) as api:
            if not self.check_mode:
                lock.extend(api, self.holder, 3 * timeout)
            if "kube_proxy" in migrations and merge.merge(api, timeout, self.check_mode):
                diff += "kube-proxy is one DaemonSet again, in the new mode\n"
            if "cgroup" in migrations:
                diff += kubeadm.update(api, self.check_mode, self.settings["single_process_oom_kill"])
            if "static_pods" in migrations:
                diff += gate.remove_from_kubeadm(api, self.check_mode)
            if len(migrations) == len(MIGRATIONS):
                for name in [name for name, node in facts.nodes(api).items() if node["progress"]]:
                    diff += f"Node {name} loses the annotation {progress.ANNOTATION}\n"
                    if not self.check_mode:
                        progress.forget(api, name)
        return {"go": True, "changed": bool(diff), "diff": {"prepared": diff}}
