"""What the node concludes from its runtime."""

import hashlib
import io
import json
import tarfile

import pytest

from plugins.module_utils import image_shell, sandboxes

POD = {"namespace": "n", "name": "p", "revision": "2", "containers": ["c"], "may_finish": False, "replaces": ["old"]}
SANDBOX = {"pod": "n/p-node", "uid": "new", "revision": "2", "is_ready": True, "containers": {"c": "runs"}}


@pytest.mark.parametrize(
    ("pod", "sandbox", "reason"),
    [
        ({}, {}, None),
        ({}, {"revision": "1"}, "the kubelet has not started the static Pod n/p-node"),
        ({}, {"uid": "old"}, "the kubelet has not started the static Pod n/p-node"),
        ({}, {"containers": {}}, "container c of the static Pod n/p-node has not started"),
        ({}, {"is_ready": False}, "container c of the static Pod n/p-node has lost its sandbox"),
        ({}, {"containers": {"c": "exited with 0"}}, "container c of the static Pod n/p-node exited with 0"),
        ({"may_finish": True}, {"is_ready": False, "containers": {"c": "exited with 0"}}, None),
        ({"may_finish": True}, {"containers": {"c": "exited with 1"}}, "container c of the static Pod n/p-node exited with 1"),
    ],
)
def test_only_a_new_sandbox_with_running_containers_counts(pod, sandbox, reason):
    assert sandboxes.not_running({**POD, **pod}, "node", [{**SANDBOX, **sandbox}]) == reason


def store(folder, *layers):
    def put(content):
        digest = hashlib.sha256(content).hexdigest()
        (folder / "sha256" / digest).write_bytes(content)
        return {"digest": f"sha256:{digest}"}

    def archive(names):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as layer:
            for name in names:
                layer.addfile(tarfile.TarInfo(name))
        return buffer.getvalue()

    (folder / "sha256").mkdir()
    described = [{"digest": "sha256:discarded"} if names is None else put(archive(names)) for names in layers]
    put(json.dumps({"config": {"digest": "sha256:image"}, "layers": described}).encode())
    return str(folder)


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([["./bin/sh"], ["app"]], True),
        ([["bin", "usr/bin/sh"]], True),
        ([["etc/passwd", "busybox/sh"], ["app"]], False),
        ([["bin/sh"], ["bin/.wh.sh"]], False),
        ([None, ["app"]], None),
    ],
)
def test_a_shell_is_found_in_an_images_layers(tmp_path, layers, expected):
    blobs = store(tmp_path, *layers)
    assert (image_shell.in_store(blobs, "sha256:image"), image_shell.in_store(blobs, "")) == (expected, None)
