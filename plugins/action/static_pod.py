import shlex

from ..module_utils import selinux
from ..module_utils.errors import RefitError, Refusal
from ..plugin_utils.ansible_side.action import API_OPTIONS, ROOT_OPTION, RUN_OPTION, RefitAction, new_run_id
from ..plugin_utils.formats import kubelet
from ..plugin_utils.migrations.static_pods import node_plan, objects, sources
from ..plugin_utils.model.edits import Edit
from ..plugin_utils.model.nested import Json, dig
from ..plugin_utils.model.reading import Reading
from ..plugin_utils.roll import variables as settings


class ActionModule(RefitAction):
    OPTIONS = {
        "path": {"type": "path"},
        "kubelet_version": {"type": "str"},
        "objects": {"type": "list", "elements": "dict", "no_log": True},
        "waivers": {"type": "dict", "default": {}},
        "copy_image": {"type": "str"},
        **API_OPTIONS,
        **ROOT_OPTION,
        **RUN_OPTION,
    }

    def perform(self, options: Json) -> Json:
        try:
            waived = settings.waivers(options["waivers"])
        except ValueError as error:
            raise RefitError(f"waivers {error}") from None
        options["run"] = options["run"] or new_run_id()
        reading, path = self._read(options["path"])
        plan = node_plan.build(reading, path, self._objects, node_plan.Request(options["kubelet_version"], options["copy_image"], waived))
        commands = self._label(reading) if any(edit.label for edit in plan.files) else []
        return {
            **self._write(plan.removals, plan.edits()),
            "converted": list(plan.new_pods),
            "pods": plan.pods,
            "skipped_files": plan.skipped,
            "not_refreshed": plan.warnings,
            "commands": commands,
            # The kubelet keeps the credentials that it has read for minutes.
            "restart_required": bool(plan.gate or plan.credentials),
        }

    def _read(self, path: str | None) -> tuple[Reading, str | None]:
        reading = self.read_node(["kubelet", "manifests"], [path] if path else [])
        if path and reading.files.get(path, b"") is None:
            raise RefitError(f"{path} does not exist")
        path = path or kubelet.settings(reading)["static_pod_path"]
        return (self.read_node(["kubelet", "manifests"], [path]) if path and path not in reading.listings else reading), path

    def _objects(self, object_ids: set[str]) -> objects.Objects:
        if self.options["objects"] is None and object_ids:
            with self.api() as api:
                return sources.read(api, object_ids)
        given = {
            f"{item.get('kind')}/{dig(item, 'metadata', 'namespace') or 'default'}/{dig(item, 'metadata', 'name')}": item
            for item in self.options["objects"] or []
        }
        return {object_id: objects.Content.of(given[object_id]) if object_id in given else None for object_id in object_ids}

    def _label(self, reading: Reading) -> list[str]:
        """Returns the command that an image still needs."""
        state = reading.facts["manifests"]["selinux"]
        if state["has_rule"]:
            return []
        if not reading.is_live:
            return [shlex.join(selinux.ADD_RULE)]
        if not state["has_semanage"]:
            raise Refusal("static_pods.selinux", "SELinux is on, and the node has no semanage")
        self.on_node("_selinux_rule", run=self.run_id)
        return []

    def _write(self, removals: list[Edit], edits: list[Edit]) -> Json:
        """A node plans all of a visit's writes before the first, so a file that takes a folder's place needs a second visit."""
        removed = {edit.path for edit in removals}
        if not removed & {edit.path for edit in edits}:
            return self.write_node("static_pods", removals + edits)
        first = self.write_node("static_pods", removals)
        second = self.write_node("static_pods", [edit for edit in edits if not (self.check_mode and edit.path in removed)])
        diff = {"prepared": first["diff"]["prepared"] + second["diff"]["prepared"]}
        return {"changed": True, "paths": list(dict.fromkeys(first["paths"] + second["paths"])), "diff": diff}
