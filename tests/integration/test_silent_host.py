"""A host that keeps its connection and does nothing, as one with a stalled disk does."""

import fcntl
import json

from tests import playbooks

IMPATIENT = """
from ansible.plugins.callback import CallbackBase
from ansible_collections.refit.k8s.plugins.plugin_utils.model import settings

settings._SERVING_TIMEOUT = 1


class CallbackModule(CallbackBase):
    CALLBACK_TYPE = "aggregate"
    CALLBACK_VERSION = 2.0
"""


def test_a_host_that_stalls_in_its_first_module_is_unknown_and_is_asked_nothing_more(cluster, kubeconfig, tmp_path):
    cluster.add_node("one")
    (tmp_path / "impatient.py").write_text(IMPATIENT)
    stall = f"touch {tmp_path}/stalled; exec flock {tmp_path}/disk true"
    for name, text in {"python": stall, "sh": f'if [ -e {tmp_path}/stalled ]; then {stall}; fi; exec sh "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    host = {
        "ansible_connection": "local",
        "ansible_become": False,
        "ansible_python_interpreter": f"{tmp_path}/python",
        "ansible_shell_executable": f"{tmp_path}/sh",
        "ansible_remote_tmp": f"{tmp_path}/remote",
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"one": host}}}))
    with open(tmp_path / "disk", "w") as disk:
        fcntl.flock(disk, fcntl.LOCK_EX)
        plugins = {"ANSIBLE_CALLBACK_PLUGINS": str(tmp_path)}
        run = playbooks.Run("refit.k8s.assess", "-i", tmp_path / "hosts.json", env=plugins, kubeconfig=kubeconfig, reboot_timeout=5)
        run.succeeds()
    assert [item["subject"] for item in run.report["findings"] if "it has not answered within 5 s" in item["evidence"]] == ["one"]
