"""How a host resolves paths, and for how long it remembers what it has read."""

import os
import random

import pytest

from plugins.module_utils import operations
from plugins.module_utils.errors import RefitError
from plugins.module_utils.host import Host


@pytest.mark.parametrize("seed", range(20))
def test_a_path_resolves_as_the_system_resolves_it(tmp_path, seed):
    chance, root = random.Random(seed), tmp_path.resolve()
    (root / "a/b/c").mkdir(parents=True)
    for link, target in {"a/up": "..", "a/b/here": ".", "deep": "a/b/c/", "a/b/c/far": f"{root}/a", "a/broken": "b/none"}.items():
        (root / link).symlink_to(target)
    host = Host()
    with host.only_read():
        for _path in range(200):
            parts = chance.choices(["a", "b", "c", "up", "here", "deep", "far", "broken", "..", ".", ""], k=chance.randrange(8))
            path = "/".join([str(root), *parts])
            assert host.resolve(path) == os.path.realpath(path), path


def test_neither_a_link_nor_dots_lead_out_of_an_image(tmp_path):
    (tmp_path / "out").symlink_to("../../../etc")
    assert [Host(tmp_path).resolve(path) for path in ("/out/passwd", "/../../etc")] == ["/etc/passwd", "/etc"]


def test_a_loop_of_links_is_named_each_time(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    host = Host(tmp_path)
    with host.only_read():
        for _time in range(2):
            with pytest.raises(RefitError, match="/loop"):
                host.read("/loop")


def test_a_later_read_of_a_visit_sees_what_has_changed_since_the_first(lab_node):
    host, request = lab_node.host, {"name": "read", "check_mode": False, "arguments": {"subjects": ["kubelet"], "paths": []}}
    assert "cgroup-driver" not in operations.perform(host, request)["facts"]["kubelet"]["flags"]
    lab_node.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--cgroup-driver=systemd\n")
    assert operations.perform(host, request)["facts"]["kubelet"]["flags"]["cgroup-driver"] == "systemd"
