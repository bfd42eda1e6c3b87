import os
from pathlib import Path

from ansible.module_utils.urls import open_url

from ..plugin_utils.ansible_side.action import RUN_OPTION, RefitAction
from ..plugin_utils.migrations.containerd import artifacts, work
from ..plugin_utils.model.edits import Edit
from ..plugin_utils.model.nested import Json
from ..plugin_utils.model.releases import CONTAINERD, RUNC


class ActionModule(RefitAction):
    OPTIONS = {
        "version": {"type": "str", "required": True},
        "state": {"type": "str", "choices": ["staged", "installed"], "default": "installed"},
        "source": {"type": "str", "choices": ["tarball", "package"], "default": "tarball"},
        "artifact_dir": {"type": "path"},
        "url": {"type": "str"},
        "runc_path": {"type": "path"},
        "runc_url": {"type": "str"},
        **RUN_OPTION,
    }

    def perform(self, options: Json) -> Json:
        version = options["version"]
        artifacts.check_release(version)
        results = [self._containerd(version), *([self._runc(version)] if options["runc_path"] else [])]
        paths, drop_in = [path for result in results for path in result.get("paths", [])], results[0].get("drop_in", {})
        diffs = [
            Edit(path, after=drop_in["text"].encode()).diff() if path == drop_in.get("path") else f"+++ {path} (a new release)\n"
            for path in paths
        ]
        diffs += [f"+++ the package of containerd {version}\n"] * bool(results[0].get("by_package"))
        return {
            "changed": any(result["changed"] for result in results),
            "paths": paths,
            "restart_required": results[0]["restart_required"],
            "diff": {"prepared": "".join(diffs)},
        }

    def _containerd(self, version: str) -> Json:
        arguments = {"version": version, "source": self.options["source"]}
        if not (result := self._release(arguments)).get("needs_file"):
            return result
        name = artifacts.tarball_name(version, result["architecture"], result["glibc"])
        return (
            self._send(arguments, (self.options["url"] or CONTAINERD["url"]).replace("{version}", version), name, f"{name}.sha256sum")
            or result
        )

    def _runc(self, containerd_version: str) -> Json:
        advised = work.advised_runc(containerd_version)
        arguments = {"version": advised, "runc_path": self.options["runc_path"]}
        if not (result := self._release(arguments)).get("needs_file"):
            return result
        url = (self.options["runc_url"] or RUNC["url"]).replace("{version}", advised)
        return self._send(arguments, url, artifacts.runc_name(result["architecture"]), "runc.sha256sum") or result

    def _release(self, arguments: Json) -> Json:
        return self.on_node("_containerd_release", **arguments, state=self.options["state"], run=self.run_id)

    def _send(self, arguments: Json, url: str, name: str, sums_name: str) -> Json | None:
        """A preview only finds the file and checks it."""
        if self.options["artifact_dir"]:
            folder = Path(os.path.abspath(self.options["artifact_dir"]))
        else:
            folder = Path(self.scratch, "refit-downloads")
            artifacts.download(url, [sums_name, name], folder, lambda address: open_url(address, timeout=60))
        checksum = artifacts.verified_checksum(folder / name, folder / sums_name)
        if self.check_mode:
            return None
        remote_folder = self._connection._shell.tmpdir or self._make_tmp_path()
        remote: str = self._connection._shell.join_path(remote_folder, name)
        self._transfer_file(str(folder / name), remote)
        self._fixup_perms2((remote_folder, remote), execute=False)
        return self._release({**arguments, "file": remote, "sha256": checksum})
