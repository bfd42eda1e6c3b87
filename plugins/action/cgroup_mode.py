from ..module_utils.boot import arguments, loaders
from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import ROOT_OPTION, RUN_OPTION, RefitAction
from ..plugin_utils.migrations.cgroup import boot, kubelet_edits
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = {
        "trial": {"type": "bool", "default": False},
        "single_process_oom_kill": {"type": "bool", "default": False},
        **ROOT_OPTION,
        **RUN_OPTION,
    }

    def perform(self, options: Json) -> Json:
        reading = self.read_node(["system", "kubelet"])
        system = reading.facts["system"]
        # Made for a trial too, so that whatever would refuse them does so before the reboot.
        lasting, driver_edits = boot.edits(reading), kubelet_edits.for_v2(reading, options["single_process_oom_kill"])
        is_trial = options["trial"] and boot.can_try(system)
        loader = system["bootloader"] if not is_trial and (lasting or boot.needs_generating(reading)) else None
        boot_edits = boot.trial_edits(reading) if is_trial else lasting + boot.end_of_trial(reading) * (system["cgroup_mode"] == "v2")
        command = loaders.SUPPORTED[loader].command([arguments.V2]) if loader and not reading.is_live else []
        try:
            written = self.write_node(
                "cgroup", driver_edits + boot_edits, boot.way_back(reading.facts) if reading.is_live else None, loader
            )
        except RefitError as error:
            if boot.falls_back_to_v1(system):
                raise RefitError(f"{error}. Until this is put right, the node's next boot may be on cgroup v1") from None
            raise
        return {
            **written,
            "trial": is_trial,
            "restart_required": bool(driver_edits),
            "reboot_required": system["cgroup_mode"] != "v2" if reading.is_live else bool(boot_edits),
            "commands": [loaders.shown(command)] * bool(command),
        }
