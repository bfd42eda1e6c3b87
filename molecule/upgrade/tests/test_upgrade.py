"""The last release leaves one node migrated and one interrupted, and this checkout takes over. Both run under the release's roles."""

import os
from pathlib import Path

import pytest

from lab import cluster
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import CORE_ONLY, Run

ROLLED_BACK, INTERRUPTED = MACHINES
# The Makefile unpacks it.
RELEASE = Path(os.environ["REFIT_RELEASE"])
RELEASED_COLLECTION = RELEASE / "ansible_collections" / "refit" / "k8s"


def released(playbook, machine):
    environment = {"ANSIBLE_COLLECTIONS_PATH": str(RELEASE), "PYTHONPATH": CORE_ONLY}
    return Run(f"refit.k8s.{playbook}", "--limit", machine.host, "-vv", env=environment, soak_time=0)


def current(playbook, machine, **variables):
    return Run(f"refit.k8s.{playbook}", "--limit", machine.host, soak_time=0, **variables)


@pytest.fixture(scope="module")
def start():
    cluster.kubectl("apply", "--validate=false", "--server-side", "--filename", RELEASED_COLLECTION / "rbac")
    return {"files": nodes.files(ROLLED_BACK), "boots": nodes.boots(INTERRUPTED)}


def test_the_release_migrates_a_node(start):
    output = released("migrate", ROLLED_BACK).succeeds().output
    # At -vv Ansible names the file of each task.
    assert f"{RELEASED_COLLECTION}/roles/" in output
    assert observe(ROLLED_BACK) == nodes.migrated()


def test_the_checkout_rolls_it_back(start):
    current("rollback", ROLLED_BACK).succeeds()
    wait_until("the node to run what it ran", lambda: observe(ROLLED_BACK) == nodes.ORIGINAL, 120)
    assert nodes.files(ROLLED_BACK) == start["files"]
    assert nodes.is_in_service(ROLLED_BACK)


def test_the_release_is_killed_after_the_reboot():
    run = released("migrate", INTERRUPTED)
    # The release switches kube-proxy in this phase, so that is still owed.
    wait_until("the verify phase", lambda: not run.is_running or nodes.progress(INTERRUPTED).get("phase") == "verify", 900, interval=0.2)
    assert run.is_running, run.output[-8000:]
    run.kill()
    nodes.remember("fingerprint", run.report["plan"]["fingerprint"])
    assert nodes.progress(INTERRUPTED)["phase"] == "verify"
    assert observe(INTERRUPTED) != nodes.migrated()
    assert nodes.lock_holder()
    assert cluster.get("node", INTERRUPTED.node)["spec"]["unschedulable"] is True


def test_the_releases_approval_finishes_that_node_with_no_extra_reboot_and_starts_no_other(start):
    run = Run("refit.k8s.migrate", take_over=nodes.lock_holder(), approved_plan=nodes.recall("fingerprint")).fails()
    assert "plan.not_approved" in run.output and run.report["plan"]["fingerprint"] in run.output
    assert (list(run.report["run"]["nodes"]), nodes.is_in_service(ROLLED_BACK)) == ([INTERRUPTED.node], True)
    assert observe(INTERRUPTED) == nodes.migrated()
    assert nodes.boots(INTERRUPTED) == start["boots"] + 1
    assert nodes.is_in_service(INTERRUPTED) and nodes.boots_v2_for_good(INTERRUPTED)
    assert nodes.lock_holder() is None
