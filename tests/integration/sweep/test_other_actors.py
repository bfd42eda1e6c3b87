"""The real runner, while someone else changes the Node, its annotations or its files between any two steps.

The rule: a run that succeeds leaves the node migrated and in service, or names why not. No limit is passed.
No kubelet stops under a Pod that should have been evicted, which the image node itself asserts.
"""

import shutil

import pytest

from plugins.plugin_utils.api import lock, objects, progress
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets
from tests.integration.cluster import path_of
from tests.rolls import MIGRATED

NODE, PROXY = "/api/v1/nodes/one", f"{daemon_sets.DAEMON_SETS}/{daemon_sets.ORIGINAL}"
CONFIG = "/etc/containerd/config.toml"
LOOK, CORDON = "Check that the node is still drained", "Note what is healthy, and cordon"


class Actors:
    """Each method acts, or returns False where it has nothing to change at that moment."""

    def __init__(self, site):
        self.site, self.api, self.config = site, site.api, site.node.image.host.read(CONFIG)
        self.affinity = None

    def uncordon_and_place_a_pod(self):
        if not self.site.is_cordoned:
            return False
        self.api.request("PATCH", NODE, {"spec": {"unschedulable": None}})
        self.site.cluster.add_pod("newcomer", "one")

    def remove_the_progress(self):
        return bool(self.site.record) and self._annotate(None)

    def damage_the_progress(self):
        return bool(self.site.record) and self._annotate('{"format": 1, "phase": 7')

    def cordon_another_node(self):
        if self.site.record:
            return False
        self.site.cluster.add_node("other", unschedulable=True)

    def ask_to_stop(self):
        return bool(self.site.lock_holder) and lock.request_stop(self.api, "the window is over")

    def replace_the_node(self):
        self.api.delete(NODE)
        self.site.cluster.add_node("one")

    def reboot(self):
        self.site.node.ask_to_reboot()

    def put_the_config_back(self):
        return self.site.node.image.host.read(CONFIG) != self.config and self.site.node.image.write(CONFIG, self.config)

    def remove_the_new_containerd(self):
        return (path := self.site.node.image / "/usr/local/bin/containerd").exists() and path.unlink()

    def remove_the_proxys_label(self):
        has_label = objects.PROXY_LABEL in self.site.cluster.node("one")["metadata"]["labels"]
        return has_label and daemon_sets.set_label(self.api, "one", None)

    def revert_the_daemon_set(self):
        if objects.PROXY_LABEL not in self.site.cluster.node("one")["metadata"]["labels"]:
            return False
        self.affinity = self.api.get(PROXY)["spec"]["template"]["spec"]["affinity"]
        self._set_affinity(None)

    def start_afresh(self):
        if self.affinity:
            self._set_affinity(self.affinity)
        for path in (NODE, "/api/v1/nodes/other", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/one"):
            self.api.delete(path)
        for pod in self.api.items("/api/v1/pods"):
            self.api.delete(path_of(pod), gracePeriodSeconds=0)
        shutil.rmtree(self.site.node.image.root)
        self.site.nodes.clear()
        self.site.node = self.site.add_node("one")

    def _annotate(self, text):
        self.api.request("PATCH", NODE, {"metadata": {"annotations": {progress.ANNOTATION: text}}})

    def _set_affinity(self, affinity):
        self.api.request("PATCH", PROXY, {"spec": {"template": {"spec": {"affinity": affinity}}}})


# refit has to finish the node whenever one of these acts. The others may fail the run.
HARMLESS = ("uncordon_and_place_a_pod", "remove_the_progress", "damage_the_progress")
HARMFUL = (
    "replace_the_node",
    "reboot",
    "put_the_config_back",
    "remove_the_new_containerd",
    "remove_the_proxys_label",
    "revert_the_daemon_set",
)
LIMITS = ("cordon_another_node", "ask_to_stop")


class NothingToDo(BaseException):
    pass


def roll(site, act, number, timeout):
    """Returns the roll, in which `act` is called before the step with this number, and the names of its steps."""
    names = []

    def before_step(name):
        names.append(name)
        if len(names) == number + 1 and act() is False:
            raise NothingToDo

    site.add_workload()
    hooks = dict.fromkeys(("before_drain", "after_drain", "after_verify", "after_uncordon"), lambda: None)
    return site.roll(reports=False, is_judged=True, before_step=before_step, hooks=hooks, verify_timeout=timeout), names


@pytest.mark.parametrize("actor", [*HARMLESS, *HARMFUL, *LIMITS])
def test_a_run_that_succeeds_has_migrated_its_node_or_says_why_not(site, chosen, case, actor):
    actors = Actors(site)
    clean, names = roll(site, None, -1, 20)
    clean.completes()
    # A look and the stop that it guards are one moment. Nothing on the controller can close that gap.
    gaps = [number for number in range(len(names)) if actor != "uncordon_and_place_a_pod" or names[number - 1] != LOOK]
    acted = 0
    for name, number in chosen({f"{actor} before {number} {names[number]}": number for number in gaps}):
        with case(name):
            actors.start_afresh()
            try:
                run, _names = roll(site, getattr(actors, actor), number, 20 if actor in HARMLESS else 1)
            except NothingToDo:
                lock.release(site.api, site.lock_holder)
                continue
            acted += 1
            assert_the_rule(site, run, actor, is_before_the_cordon=number <= names.index(CORDON))
    actors.start_afresh()
    assert acted


def assert_the_rule(site, run, actor, is_before_the_cordon):
    messages = " ".join(run.outcome["messages"])
    assert site.lock_holder is None
    if actor in LIMITS and is_before_the_cordon:
        assert (site.record, site.is_cordoned) == ({}, False)
        assert "other down or cordoned" in messages or run.outcome["outcome"] == "stopped"
    elif actor == "replace_the_node":
        assert (site.record, site.is_cordoned) == ({}, False), "the new Node is left alone"
        assert run.has_failed or run.state.is_gone, messages
    elif actor in HARMLESS or not run.has_failed:
        assert (run.outcome["outcome"], run.state.is_finished, site.is_cordoned) == ("completed", True, False), messages
        assert site.record["phase"] == "done" and daemon_sets.is_restricted(site.api.get(PROXY))
        site.assert_runs(MIGRATED)
        site.node.ask_to_reboot()
        site.assert_runs(MIGRATED)
    else:
        assert messages.startswith(("one failed", "Something has undone")), messages
