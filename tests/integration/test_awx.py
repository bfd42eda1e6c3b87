"""A job as AWX runs it: ansible-runner on a project checkout, K8S_AUTH_* as the only credential, and strings as answers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import ansible_runner
import yaml

from tests.lab import control_plane
from tests.playbooks import CORE_ONLY, node_python

CHECKOUT = Path(__file__).parents[2]


def test_assess_runs_as_a_job_with_only_its_own_role(cluster, api, control_plane_dir, tmp_path):
    cluster.add_node("node", boot_id=Path("/proc/sys/kernel/random/boot_id").read_text().strip())
    control_plane.grant_refits_roles(control_plane_dir)
    token = yaml.safe_load((control_plane_dir / "assess.conf").read_text())["users"][0]["user"]["token"]
    project = shutil.copytree(CHECKOUT, tmp_path / "project", ignore=shutil.ignore_patterns(".git"))
    environment = {
        "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "synced"),
        "PYTHONPATH": CORE_ONLY,
        "K8S_AUTH_HOST": api._configuration.host,
        "K8S_AUTH_API_KEY": token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(control_plane_dir / "pki/ca.crt"),
    }
    sync = ["ansible-galaxy", "collection", "install", "--offline", "--requirements-file", "collections/requirements.yml"]
    subprocess.run(sync, cwd=project, env={**os.environ, **environment}, stdin=subprocess.DEVNULL, check=True)
    host = {"ansible_connection": "local", "ansible_python_interpreter": node_python(), "ansible_become": False}
    answers = {"refit_migrations": "cgroup\ncontainerd", "refit_batch_size": "10%", "refit_waivers": "", "refit_prune_backups": "false"}
    job = ansible_runner.run(
        private_data_dir=str(tmp_path),
        playbook="playbooks/assess.yml",
        inventory={"all": {"hosts": {"here": host}}},
        extravars={**answers, "refit_approved_plan": "{{ k8s_refit_assess.fingerprint | default('') }}"},
        envvars=environment,
        quiet=True,
    )
    log = Path(job.config.artifact_dir, "stdout").read_text()
    assert job.status == "successful", log
    (artifacts,) = [event["event_data"]["artifact_data"] for event in job.events if event["event"] == "playbook_on_stats"]
    assert f"Fingerprint: {artifacts['k8s_refit_assess']['fingerprint']}" in log
    assert artifacts["k8s_refit_assess"]["nodes"] == {"blocked": 1}
    assert json.loads((project / "refit-report/snapshot.json").read_text())["cluster"]["unread"] == {}
    assert token not in log


def test_the_role_for_assess_can_change_nothing_and_read_no_secret(control_plane_dir):
    control_plane.grant_refits_roles(control_plane_dir)
    rights = control_plane.kubectl(control_plane_dir, "auth", "can-i", "--list", "--as=system:serviceaccount:kube-system:refit-assess")
    rows = [row for row in rights.splitlines()[1:] if not row.startswith("selfsubject")]
    assert {row.rpartition("[")[2] for row in rows} == {"get]", "list]", "get list]"}
    assert "secrets" not in rights
