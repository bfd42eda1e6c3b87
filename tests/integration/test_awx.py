"""The role for assess, on its own and as an AWX job's credential."""

import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

from lab import control_plane
from tests import awx
from tests.playbooks import node_python


def test_assess_runs_as_a_job_with_only_its_own_role(cluster, control_plane_dir, tmp_path):
    cluster.add_node("node", boot_id=Path("/proc/sys/kernel/random/boot_id").read_text().strip())
    control_plane.grant_refits_roles(control_plane_dir)
    host = {"ansible_connection": "local", "ansible_python_interpreter": node_python(), "ansible_become": False}
    project = awx.Project(tmp_path, control_plane_dir / "assess.conf", {"all": {"hosts": {"here": host}}})
    (tmp_path / "after_report.yml").write_text("- ansible.builtin.debug:\n    msg: The reports are in {{ report_dir }}.\n")
    answers = {"refit_migrations": "cgroup\ncontainerd", "refit_batch_size": "10%", "refit_waivers": "", "refit_prune_backups": "false"}
    approval = awx.DEFINITIONS["awx_job_templates"]["migrate"]["extra_vars"]["refit_approved_plan"]
    earliest = datetime.now(timezone.utc).replace(microsecond=0) + timedelta(hours=3)
    job = project.launch(
        "assess", {**answers, "refit_approved_plan": approval, "k8s_refit_deadline": "3h", "refit_hooks_dir": str(tmp_path)}
    )
    assert job.status == "successful", job.log
    assert f"Fingerprint: {job.artifacts['k8s_refit_assess']['fingerprint']}" in job.log
    assert (
        earliest <= datetime.fromisoformat(job.artifacts["k8s_refit_assess"]["deadline"]) <= datetime.now(timezone.utc) + timedelta(hours=3)
    )
    assert job.artifacts["k8s_refit_assess"]["nodes"] == {"blocked": 1}
    assert f"The reports are in {project.checkout}/refit-report." in job.log
    assert json.loads((project.checkout / "refit-report/snapshot.json").read_text())["cluster"]["unread"] == {}
    assert project.token not in job.log


def test_the_role_for_assess_can_change_nothing_and_read_no_secret(control_plane_dir):
    control_plane.grant_refits_roles(control_plane_dir)
    rights = control_plane.kubectl(control_plane_dir, "auth", "can-i", "--list", "--as=system:serviceaccount:kube-system:refit-assess")
    rows = [row for row in rights.splitlines()[1:] if not row.startswith("selfsubject")]
    assert {row.rpartition("[")[2] for row in rows} == {"get]", "list]", "get list]"}
    assert "secrets" not in rights
