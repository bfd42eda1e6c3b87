from tests import runbook


def test_the_runbook_migrates_the_cluster_after_an_install_from_a_tarball(tmp_path):
    runbook.follow(tmp_path, "tarball")
