import os
from pathlib import Path

from ansible.module_utils.urls import open_url

from ..plugin_utils.ansible_side.action import RUN_OPTION, RefitAction
from ..plugin_utils.containerd import artifacts
from ..plugin_utils.edits import Edit
from ..plugin_utils.nested import Json
from ..plugin_utils.releases import CONTAINERD


class ActionModule(RefitAction):
    OPTIONS = {
        "version": {"type": "str", "required": True},
        "state": {"type": "str", "choices": ["staged", "installed"], "default": "installed"},
        "artifact_dir": {"type": "path"},
        "url": {"type": "str"},
        **RUN_OPTION,
    }

    def perform(self, options: Json) -> Json:
        artifacts.check_target(options["version"])
        arguments = {"version": options["version"], "state": options["state"], "run": self.run_id}
        result = self.on_node("_containerd_release", **arguments)
        if result.get("needs_archive"):
            tarball = self._tarball(artifacts.tarball_name(options["version"], result["architecture"], result["glibc"]))
            checksum = artifacts.verified_checksum(tarball)
            if not self.check_mode:
                result = self.on_node("_containerd_release", **arguments, archive=self._send(tarball), sha256=checksum)
        paths, drop_in = result.get("paths", []), result.get("drop_in", {})
        diffs = [
            Edit(path, after=drop_in["text"].encode()).diff()
            if path == drop_in["path"]
            else f"+++ {path} (containerd {options['version']})\n"
            for path in paths
        ]
        return {
            "changed": result["changed"],
            "paths": paths,
            "restart_required": result["restart_required"],
            "diff": {"prepared": "".join(diffs)},
        }

    def _tarball(self, name: str) -> Path:
        if self.options["artifact_dir"]:
            return Path(os.path.abspath(self.options["artifact_dir"]), name)
        folder = Path(self.scratch, "refit-downloads")
        base_url = (self.options["url"] or CONTAINERD["url"]).replace("{version}", self.options["version"])
        artifacts.download(base_url, name, folder, lambda url: open_url(url, timeout=60))
        return folder / name

    def _send(self, tarball: Path) -> str:
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        remote: str = self._connection._shell.join_path(folder, tarball.name)
        self._transfer_file(str(tarball), remote)
        self._fixup_perms2((folder, remote), execute=False)
        return remote
