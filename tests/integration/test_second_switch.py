"""Where a rollback arrives after finalize, with a second switch and without."""

from unittest import mock

import pytest

from plugins.plugin_utils.api import objects
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets, first_sync
from plugins.plugin_utils.migrations.kube_proxy.daemon_sets import CONFIG_MAPS, DAEMON_SETS, HANDOVER_LABEL, ORIGINAL
from plugins.plugin_utils.roll import closing
from tests.image_node import ImageNode
from tests.rolls import Killed, Roll

FORWARDING = "/etc/sysctl.d/zz-refit-ip-forward.conf"


@pytest.fixture
def roll(site, api):
    """Runs a command for kube-proxy alone, on a node whose Pod of the original DaemonSet is in that one's mode."""
    before, proxy_mode, block = daemon_sets.load(api), ImageNode._proxy_mode, Roll._block

    def mode(node):
        labels = api.get(f"/api/v1/nodes/{node.name}")["metadata"]["labels"]
        found = proxy_mode(node)
        is_original = found == "ipvs" and "own_proxy" not in node.running and objects.PROXY_LABEL not in labels
        return daemon_sets.load(api).mode if is_original else found

    def finalize_or_roll(self, phases):
        if self.run.command != "finalize" or phases != ["stage"]:
            return block(self, phases)
        closing.finalize_cluster(self.run)
        return self._tasks().finalize()

    with (
        mock.patch.object(ImageNode, "_proxy_mode", mode),
        mock.patch.object(Roll, "_block", finalize_or_roll),
        mock.patch.object(first_sync, "not_synced", return_value=None),
        # The simulated kubelet's Pods are never outdated.
        mock.patch("plugins.plugin_utils.migrations.kube_proxy.merge._nodes_with_outdated_pods", return_value=[]),
    ):
        yield lambda command, **options: site.roll(command, migrations="kube_proxy", batch_size="10%", **options)
    api.request("PATCH", f"{CONFIG_MAPS}/{ORIGINAL}", {"data": before.config_map["data"]})
    for name in ("ipvs", "nftables", "iptables"):
        for collection in (DAEMON_SETS, CONFIG_MAPS):
            api.delete(f"{collection}/{daemon_sets.second_name(name)}")
    api.request("PUT", f"{DAEMON_SETS}/{ORIGINAL}", {**before.daemon_set, "metadata": {"name": ORIGINAL}})


@pytest.fixture
def finalized(roll):
    roll("migrate", kube_proxy_mode="nftables").completes()
    roll("finalize").completes()


def mode_of(site):
    return site.node.observed()["kube-proxy"]


def test_a_rollback_right_after_finalize_arrives_at_the_first_mode(site, roll, finalized):
    roll("rollback").completes()
    assert mode_of(site) == "ipvs" and not site.node.image.host.exists(FORWARDING)


@pytest.mark.parametrize("is_finalized_again", [False, True])
def test_a_rollback_of_a_second_switch_arrives_at_the_mode_before_it_and_stays(site, roll, finalized, is_finalized_again):
    roll("migrate", kube_proxy_mode="iptables").completes()
    if is_finalized_again:
        roll("finalize", kube_proxy_mode="iptables").completes()
    assert mode_of(site) == "iptables"
    roll("rollback").completes()
    assert mode_of(site) == "nftables" and site.node.image.host.exists(FORWARDING)
    assert not roll("rollback").completes().state.work


@pytest.mark.parametrize("step", ["Note kube-proxy's finalized mode", "Note kube-proxy's old mode", "Switch kube-proxy to iptables"])
def test_so_does_that_of_an_interrupted_one(site, roll, finalized, step):
    assert roll("migrate", kube_proxy_mode="iptables", faults={step: Killed()}).is_killed
    assert roll("rollback", faults={"Switch kube-proxy to nftables": Killed()}).is_killed
    roll("rollback").completes()
    assert mode_of(site) == "nftables" and site.node.image.host.exists(FORWARDING)


def test_finalize_takes_up_a_node_that_it_has_left_without_a_proxy(site, roll, api):
    roll("migrate", kube_proxy_mode="nftables").completes()
    with mock.patch("plugins.plugin_utils.migrations.kube_proxy.handover.Handover._end_old_pod", side_effect=Killed):
        assert roll("finalize").is_killed
    assert mode_of(site) is None
    roll("finalize").completes()
    assert mode_of(site) == "nftables" and HANDOVER_LABEL not in site.cluster.node("one")["metadata"]["labels"]


def test_a_unit_gets_back_the_file_that_it_had_before_the_second_switch(site, roll):
    unit, host = "/etc/systemd/system/kube-proxy.service", site.node.image.host
    site.node.image.write(unit, "[Service]\nExecStart=/usr/local/bin/kube-proxy --proxy-mode=ipvs\n")
    site.node._set(own_proxy="ipvs")
    site.node.sync()
    roll("migrate", kube_proxy_mode="nftables").completes()
    roll("finalize").completes()
    finalized = host.text(unit)
    roll("migrate", kube_proxy_mode="iptables").completes()
    assert mode_of(site) == "iptables"
    roll("rollback").completes()
    assert (mode_of(site), host.text(unit)) == ("nftables", finalized)
