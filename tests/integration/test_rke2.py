"""The real runner on a node with RKE2's files."""

import pytest

from plugins.module_utils.errors import RefitError
from tests.distributions import TOKEN
from tests.image_node import Rke2Node
from tests.rolls import ORIGINAL, Killed

BEFORE = {**ORIGINAL, "driver": "systemd"}
AFTER = {**BEFORE, "cgroup": "v2", "static Pod": True, "kube-proxy": "iptables"}


@pytest.fixture
def rke2(site):
    site.node = site.nodes[0] = Rke2Node.in_place_of(site.node)
    site.assert_runs(BEFORE)
    return site


def test_it_is_previewed_migrated_and_rolled_back(rke2):
    files = rke2.node.files()
    assert "zz-refit-kube-proxy.yaml" in rke2.roll(check_mode=True).completes().diff and rke2.node.files() == files
    roll = rke2.roll().completes()
    rke2.assert_runs(AFTER)
    assert TOKEN not in roll.diff + str(roll.report)
    assert not rke2.roll().completes().diff
    rke2.roll("rollback").completes()
    rke2.assert_runs(BEFORE)
    assert rke2.node.files() == files


def test_a_failure_restores_it(rke2):
    files = rke2.node.files()
    assert rke2.roll(faults={"Verify what the node runs": RefitError("a simulated failure")}).ended_in == "restored"
    rke2.assert_runs(BEFORE)
    assert rke2.node.files() == files


@pytest.mark.parametrize("step", ["Set the mode in kube-proxy's files", "Reboot", "Verify what the node runs"])
def test_a_killed_run_is_resumed(rke2, step):
    assert rke2.roll(faults={step: Killed()}).is_killed
    rke2.roll().completes()
    rke2.assert_runs(AFTER)
    assert (rke2.is_cordoned, rke2.node.running["boots"]) == (False, 2)
