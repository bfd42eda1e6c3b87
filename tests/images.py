"""Node images: folders that stand for a node's root."""

import os
import shutil
from pathlib import Path

from plugins.module_utils import changes
from plugins.module_utils.host import Host
from plugins.module_utils.probes import node
from plugins.plugin_utils.model.reading import Reading

CASES = Path(__file__).parent / "cases"
KUBELET_CONFIG = "kind: KubeletConfiguration\ncgroupDriver: cgroupfs\nstaticPodPath: /etc/kubernetes/manifests\n"


class Image:
    def __init__(self, root, source=None):
        self.root = Path(root)
        if source:
            shutil.copytree(source, root, dirs_exist_ok=True)
        self.root.mkdir(exist_ok=True)
        self.host = Host(str(root))

    @classmethod
    def of_lab_node(cls, root):
        image = cls(root, Path(__file__).parents[1] / "lab" / "rootfs")
        image.write("/var/lib/kubelet/config.yaml", KUBELET_CONFIG)
        image.write("/lib/systemd/system/containerd.service", "[Service]\nExecStart=/usr/bin/containerd\n")
        return image

    def __truediv__(self, path):
        return self.root / path.lstrip("/")

    def write(self, path, content):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, *paths):
        return Reading.from_result(node.read(self.host, list(node.SUBJECTS), list(paths)))

    def apply(self, edits, migration="cgroup", run="run"):
        return changes.apply(self.host, run, migration, [edit.change() for edit in edits], check_mode=False)

    def tree(self):
        """Everything but the journal and the folders that lead to it."""
        found = {}
        for path in self.root.rglob("*"):
            name = f"/{path.relative_to(self.root)}"
            if not f"{name}/".startswith("/var/lib/refit/") and name not in ("/var", "/var/lib"):
                found[name] = (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes())
        return found
