import posixpath
import shlex

from ..module_utils import selinux
from ..module_utils.errors import RefitError, Refusal
from ..plugin_utils import kubelet, settings
from ..plugin_utils.ansible_side.action import API_OPTIONS, ROOT_OPTION, RUN_OPTION, RefitAction, new_run_id
from ..plugin_utils.edits import Edit
from ..plugin_utils.nested import Json, dig
from ..plugin_utils.node_reading import Reading
from ..plugin_utils.static_pods import conversion, gate, manifest, objects, plan, resident, sources
from ..plugin_utils.static_pods.environment import Surroundings
from ..plugin_utils.static_pods.resident import Resident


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
        configured, on_node = kubelet.settings(reading), reading.facts["manifests"]
        residents, skipped, object_ids = _residents(reading, path)
        surroundings = Surroundings(options["kubelet_version"], configured["feature_gates"], on_node["shells"], options["copy_image"])
        planned = plan.build(reading, residents, self._objects(object_ids), surroundings, waived)
        # Only with all of the kubelet's manifests converted is the node clean.
        is_whole = posixpath.normpath(path or "") == posixpath.normpath(configured["static_pod_path"] or "")
        gate_edits = gate.edits(reading) if is_whole else []
        commands = self._label(reading) if any(edit.label for edit in planned.files) else []
        result = self._write(planned.removals, planned.edits() + gate_edits)
        pods = {item.manifest.path: item.manifest.pod for item in residents if item.record or item.manifest.path in on_node["rewritten"]}
        running = [sandbox["uid"] for sandbox in on_node["sandboxes"] or []]
        return {
            **result,
            "converted": list(planned.new_pods),
            "pods": [
                {**resident.expectation(pod), "is_new": file in planned.new_pods, "replaces": running * (file in planned.new_pods)}
                for file, pod in {**pods, **planned.new_pods}.items()
            ],
            "skipped_files": skipped,
            "not_refreshed": planned.warnings,
            "commands": commands,
            # The kubelet keeps the credentials that it has read for minutes.
            "restart_required": bool(gate_edits or planned.credentials),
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


def _residents(reading: Reading, path: str | None) -> tuple[list[Resident], list[str], set[str]]:
    """Also returns what the kubelet skips, and the IDs of the objects in use."""
    manifests, skipped = manifest.load_all(reading, path)
    if not manifests and skipped and reading.listings[path or ""] == [path]:
        raise Refusal("file.unreadable", skipped[0])
    for duplicate in manifest.duplicates(manifests):
        raise duplicate
    residents, object_ids = [], set()
    for item in manifests:
        with conversion.naming(item.path):
            residents.append(Resident(item, reading))
            object_ids |= {source["id"] for source in residents[-1].sources}
    return residents, skipped, object_ids
