"""What finalize does about credentials that end or lack a right, on a mock of the API."""

from unittest import mock

import pytest

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import nodes
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets, first_sync, merge, revisions
from plugins.plugin_utils.migrations.kube_proxy.daemon_sets import HANDOVER_LABEL
from plugins.plugin_utils.migrations.kube_proxy.handover import BATCH_SECONDS, Handover

RIGHTS = [("patch", "pods"), ("list", "controllerrevisions")]


class Cluster:
    """Four switched nodes. Each has a synced Pod of the original as soon as its label lets it, which takes half a batch's time."""

    def __init__(self, seconds_left):
        self.seconds_left = seconds_left
        self.labels = {name: {daemon_sets.PROXY_LABEL: "nftables"} for name in "abcd"}

    def find(self, path):
        return {
            "metadata": {"labels": self.labels[path.rpartition("/")[2]]},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        }

    def request(self, _method, path, patch):
        name, labels = path.rpartition("/")[2], patch["metadata"]["labels"]
        self.labels[name] = {key: value for key, value in {**self.labels[name], **labels}.items() if value}
        if labels == {HANDOVER_LABEL: None}:
            self.seconds_left -= BATCH_SECONDS / 2

    def pods_on(self, name):
        return [] if daemon_sets.PROXY_LABEL in self.labels[name] else [{"metadata": {"uid": name}}]

    def hand_over(self):
        Handover(self, mock.Mock(), "nftables", 2, 0).run([name for name, labels in self.labels.items() if labels])


@pytest.mark.parametrize(("batches_left", "untouched"), [(2.9, "abcd"), (3.5, "cd")])
def test_no_batch_begins_that_the_credentials_may_not_outlast_and_new_ones_finish_the_rest(monkeypatch, batches_left, untouched):
    monkeypatch.setattr(daemon_sets, "pods_on", Cluster.pods_on)
    monkeypatch.setattr(daemon_sets, "is_of_original", lambda _pod: True)
    for module, name in ((first_sync, "raise_verbosity"), (first_sync, "not_synced"), (revisions, "note_synced")):
        monkeypatch.setattr(module, name, lambda *_arguments: None)
    cluster = Cluster(batches_left * BATCH_SECONDS)
    before = {name: cluster.labels[name] for name in untouched}
    with pytest.raises(RefitError, match="credentials"):
        cluster.hand_over()
    assert {name: labels for name, labels in cluster.labels.items() if labels} == before
    cluster.seconds_left = float("inf")
    cluster.hand_over()
    assert not any(cluster.labels.values())


@pytest.fixture
def lacking(monkeypatch):
    """Makes the API of a split whose nodes have all switched. It can only answer which rights the credentials have."""
    monkeypatch.setattr(daemon_sets, "load", lambda _api: mock.Mock(mode="nftables", split={"mode": "nftables"}))
    monkeypatch.setattr(nodes, "describe_all", lambda _api: {})

    def api_without(*rights):
        def review(_method, _path, body):
            asked = body["spec"]["resourceAttributes"]
            assert asked["namespace"] == "kube-system"
            return {"status": {"allowed": (asked["verb"], asked["resource"]) not in rights}}

        return mock.Mock(spec=["request"], request=review)

    return api_without


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize("missing", [RIGHTS[:1], RIGHTS[1:], RIGHTS])
def test_each_missing_right_is_named_before_kube_proxy_is_touched(lacking, missing, check_mode):
    with pytest.raises(RefitError, match="rbac/") as refusal:
        merge.merge(lacking(*missing), 0, check_mode)
    assert [right for right in RIGHTS if " ".join(right) in str(refusal.value)] == missing


def test_a_preview_passes_with_the_rights_and_with_credentials_that_only_read(lacking):
    assert merge.merge(lacking(), 0, check_mode=True)
    assert merge.merge(lacking(("create", "leases"), *RIGHTS), 0, check_mode=True)
