"""The playbooks as installed. The one host has a local connection, and its modules read the stand-in for this machine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.integration.cluster import LOCK
from tests.playbooks import CORE_ONLY, Run, node_python

CHECKOUT = Path(__file__).parents[2]
BOOT_ID = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
STAND_IN = ("-i", "here,", "-c", "local", "-e", f"ansible_python_interpreter={node_python()}", "-e", "ansible_become=false")


def shell(*command, **options):
    subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL, check=True, **options)


def tarball(folder):
    shell("ansible-galaxy", "collection", "build", CHECKOUT, "--output-path", folder)
    return next(folder.glob("refit-k8s-*.tar.gz"))


def git_url(folder):
    repository = shutil.copytree(CHECKOUT, folder / "repository", ignore=shutil.ignore_patterns(".git"))
    for command in (["init", "-q"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "Test"]):
        shell("git", *command, cwd=repository)
    return f"git+file://{repository}"


@pytest.mark.parametrize("source", [tarball, git_url])
def test_assess_runs_from_an_installed_copy(source, cluster, kubeconfig, tmp_path):
    cluster.add_node("another-name", boot_id=BOOT_ID)
    cluster.add_node("forgotten")
    environment = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed"), "PYTHONPATH": CORE_ONLY, "KUBECONFIG": kubeconfig}
    shell("ansible-galaxy", "collection", "install", source(tmp_path), env={**os.environ, **environment}, cwd=tmp_path)

    run = Run("refit.k8s.assess", *STAND_IN, "-v", env=environment, cwd=tmp_path, report_dir="reports").succeeds()
    run.report_dir = tmp_path / "reports"
    assert sorted(os.listdir(run.report_dir)) == ["plans", "report.html", "report.json", "report.md", "runs", "snapshot.json"]
    assert ("node.not_inspected", "forgotten") in run.findings("info")
    assert set(run.report["nodes"]["forgotten"].values()) == {"unknown"}
    assert run.report["nodes"]["another-name"]["containerd"] == "blocked"
    assert ("drain.runs_controller", "another-name") in run.findings("blocker")
    assert not (tmp_path / "installed/ansible_collections/refit/k8s/tests").exists()


def test_a_kubeconfig_for_another_cluster_is_refused_before_the_lock(cluster, kubeconfig):
    cluster.add_node("here")
    run = Run("refit.k8s.migrate", *STAND_IN, kubeconfig=kubeconfig).fails()
    assert run.findings("blocker") == [("cluster.no_host_matches", "cluster")]
    assert cluster.api.find(LOCK) is None


@pytest.mark.parametrize("size", ["0", "-1", "abc"])
def test_a_bad_batch_size_is_refused_before_any_host_is_visited(size):
    output = Run("refit.k8s.migrate", *STAND_IN, batch_size=size).fails().output
    assert "refit_batch_size must be a whole number of 1 or more" in output
    assert "Inspect the node" not in output


@pytest.mark.parametrize(
    ("own", "message"),
    [("refit_batch_size=2", "refit_batch_size differs between a and b"), ("refit_soak_time=long", "On b: refit_soak_time must be")],
)
def test_a_setting_of_the_whole_roll_for_only_some_hosts_is_refused_and_so_is_a_bad_value_for_one(tmp_path, own, message):
    (tmp_path / "hosts").write_text(f"a\nb {own}\n[all:vars]\nansible_become=false\n")
    assert message in Run("refit.k8s.assess", "-i", tmp_path / "hosts", "-c", "local").fails().output


def test_another_strategy_is_refused():
    assert "needs the linear strategy" in Run("refit.k8s.assess", *STAND_IN, env={"ANSIBLE_STRATEGY": "free"}).fails().output


def test_a_missing_kubeconfig_is_named():
    assert "there is no kubeconfig at /no/such/file" in Run("refit.k8s.assess", *STAND_IN, kubeconfig="/no/such/file").fails().output
