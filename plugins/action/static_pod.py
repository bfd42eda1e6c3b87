from ..module_utils.errors import RefitError, Refusal
from ..plugin_utils.ansible_side.action import API_OPTIONS, ROOT_OPTION, RUN_OPTION, RefitAction
from ..plugin_utils.nested import Json, dig
from ..plugin_utils.static_pods import manifest, sources
from ..plugin_utils.static_pods.facts import manifest_files


class ActionModule(RefitAction):
    OPTIONS = {
        "path": {"type": "path", "required": True},
        "kubelet_version": {"type": "str"},
        "objects": {"type": "list", "elements": "dict", "no_log": True},
        **API_OPTIONS,
        **ROOT_OPTION,
        **RUN_OPTION,
    }

    def perform(self, options: Json) -> Json:
        path = options["path"]
        reading = self.read_node([], [path])
        if reading.files.get(path, b"") is None:
            raise RefitError(f"{path} does not exist")
        manifests, skipped = manifest.load_all(manifest_files(reading, path))
        if skipped and path in reading.files:
            raise Refusal("file.unreadable", skipped[0])
        manifest.refuse_duplicates(manifests)
        pending = [pod for pod in manifests if pod.sources()]
        if pending and reading.facts["selinux"]:
            raise Refusal("static_pods.selinux", f"SELinux is on, and {pending[0].path} needs host files")
        objects = self._objects({source.object_id for pod in pending for source in pod.sources()})
        edits = list(dict.fromkeys(edit for pod in pending for edit in pod.edits(objects)))
        return {
            **self.write_node("static_pods", edits),
            "converted": [pod.path for pod in pending],
            "skipped_files": skipped,
            "restart_required": False,
        }

    def _objects(self, wanted: set[str]) -> dict[str, Json | None]:
        if (given := self.options["objects"]) is not None or not wanted:
            return {
                f"{item.get('kind')}/{dig(item, 'metadata', 'namespace', default='default')}/{dig(item, 'metadata', 'name')}": item
                for item in given or []
            }
        with self.api() as api:
            return {object_id: sources.source_object(api, object_id) for object_id in wanted}
