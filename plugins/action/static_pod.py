from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.formats import kubelet
from ..plugin_utils.migrations.static_pods import node_plan, objects, sources
from ..plugin_utils.model.nested import Json, dig
from ..plugin_utils.model.node import summary
from ..plugin_utils.model.reading import Reading
from ..plugin_utils.roll import variables


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        waived = variables.option("waivers", options["waivers"])
        reading, path = self._read(options["path"])
        plan = node_plan.build(reading, path, self._objects, node_plan.Request(options["kubelet_version"], options["copy_image"], waived))
        return {
            **summary(self.node.visit(node_plan.operations(plan, reading, self.run_id))),
            "converted": list(plan.new_pods),
            "pods": plan.pods,
            "skipped_files": plan.skipped,
            "not_refreshed": plan.warnings,
            "commands": node_plan.owed_commands(plan, reading),
            "restart_required": plan.restarts_kubelet,
        }

    def _read(self, path: str | None) -> tuple[Reading, str | None]:
        reading = self.node.read(["kubelet", "manifests"], [path] if path else [])
        if path and reading.files.get(path, b"") is None:
            raise RefitError(f"{path} does not exist")
        path = path or kubelet.settings(reading)["static_pod_path"]
        return (self.node.read(["kubelet", "manifests"], [path]) if path and path not in reading.listings else reading), path

    def _objects(self, object_ids: set[str]) -> objects.Objects:
        if self.options["objects"] is None and object_ids:
            with self.api() as api:
                return sources.read(api, object_ids)
        given = {
            f"{item.get('kind')}/{dig(item, 'metadata', 'namespace') or 'default'}/{dig(item, 'metadata', 'name')}": item
            for item in self.options["objects"] or []
        }
        return {object_id: objects.Content.of(given[object_id]) if object_id in given else None for object_id in object_ids}
