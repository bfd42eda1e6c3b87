from ..plugin_utils import kubelet
from ..plugin_utils.ansible_side.action import ROOT_OPTION, RUN_OPTION, RefitAction
from ..plugin_utils.cgroup import boot
from ..plugin_utils.nested import Json


class ActionModule(RefitAction):
    OPTIONS = ROOT_OPTION | RUN_OPTION

    def perform(self, options: Json) -> Json:
        reading = self.read_node(["system", "kubelet"])
        mode = reading.facts["system"]["cgroup_mode"]
        boot_edits, driver_edits = boot.edits(reading), kubelet.systemd_driver_edits(reading)
        update_grub = bool(boot_edits) or boot.needs_update_grub(reading)
        return {
            **self.write_node("cgroup", driver_edits + boot_edits, mode if reading.is_live else None, update_grub),
            "restart_required": bool(driver_edits),
            "reboot_required": mode != "v2" if reading.is_live else update_grub,
            "commands": ["update-grub"] if update_grub and not reading.is_live else [],
        }
