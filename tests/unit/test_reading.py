"""A reading that is renewed with some edits is the one that the node gives once they are made."""

import shutil

import pytest

from plugins.plugin_utils.migrations.cgroup import kubelet_edits
from plugins.plugin_utils.migrations.containerd import facts
from plugins.plugin_utils.model.edits import Edit
from tests.images import CASES

MANIFESTS = "/etc/kubernetes/manifests"


def assert_renews(image, edits_for):
    before = image.read()
    edits = edits_for(before)
    assert edits
    renewed = before.after(edits)
    image.apply(edits)
    fresh = image.read()
    assert {path: renewed.files.get(path) for path in fresh.files} == fresh.files
    assert renewed.listings == fresh.listings
    assert renewed.facts["containerd"] == fresh.facts["containerd"]
    assert renewed.facts["kubelet"] == fresh.facts["kubelet"]


def test_the_kubelets_flags_are_renewed(lab_node):
    lab_node.write("/etc/default/kubelet", 'KUBELET_EXTRA_ARGS="--cgroup-driver=cgroupfs --feature-gates=A=true"\n')
    assert_renews(lab_node, kubelet_edits.for_v2)


@pytest.mark.parametrize("case", ["mirrors-path-auth-tls", "nvidia-drop-in", "versionless-v1"])
def test_containerds_imports_and_hosts_folders_are_renewed(lab_node, case):
    shutil.copytree(CASES / "containerd" / case, lab_node / "/etc/containerd", dirs_exist_ok=True)
    assert_renews(lab_node, lambda reading: facts.candidate(reading, "2.3.4", 3, "systemd").edits())


def test_a_folders_listing_is_renewed(lab_node):
    edits = [Edit(f"{MANIFESTS}/agent.yaml", is_removal=True), Edit(f"{MANIFESTS}/new.yaml", after=b"kind: Pod\n")]
    assert_renews(lab_node, lambda _reading: edits)
