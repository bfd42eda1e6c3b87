"""Passwords on a node's kernel command line, through the real modules and playbooks, with a reboot that fails."""

import json
import os
from pathlib import Path

from tests.leaks import all_text, leaks, with_passwords

MARKER = b"marker-77c2"
FAILING_REBOOT = f"""
from ansible.plugins.callback import CallbackBase
from ansible_collections.refit.k8s.plugins.module_utils.errors import RefitError

from tests.image_node import ImageNode


def refuse(node):
    raise RefitError("a shutdown script cannot reach https://me:{MARKER.decode()}@hooks.example")


ImageNode.ask_to_reboot = refuse


class CallbackModule(CallbackBase):
    CALLBACK_TYPE = "aggregate"
    CALLBACK_VERSION = 2.0
"""


def test_no_output_holds_a_password_and_the_node_keeps_the_true_line(site, on_site, tmp_path):
    image, arguments = site.node.image, with_passwords(MARKER)
    image.write("/proc/cmdline", f"ro {arguments}\n")
    for path in ("/etc/default/grub", "/boot/grub/grub.cfg"):
        image.write(path, image.host.text(path).replace("systemd.unified", f"{arguments} systemd.unified"))

    # What refit takes back from its own tasks looks like a secret here, and has to survive.
    own = tmp_path / "token=mine"
    own.mkdir()
    (own / "before_drain.yml").write_text(json.dumps([{"debug": {"msg": "the hook ran on {{ node_name }}"}}]))
    (own / "after_report.yml").write_text(json.dumps([{"debug": {"msg": "reports in {{ report_dir }}"}}]))
    (tmp_path / "callbacks").mkdir()
    (tmp_path / "callbacks/failing_reboot.py").write_text(FAILING_REBOOT)
    modules = [{"refit.k8s.node_info": {}}, {"refit.k8s.cgroup_mode": {}, "check_mode": True}]
    plays = [{"hosts": "all", "gather_facts": False, "tasks": modules}, {"import_playbook": "refit.k8s.migrate"}]
    (tmp_path / "play.yml").write_text(json.dumps(plays))
    env = {
        "ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join([str(Path(__file__).with_name("callback_plugins")), str(tmp_path / "callbacks")]),
        "ANSIBLE_SHOW_CUSTOM_STATS": "true",
        "ANSIBLE_LOCAL_TEMP": str(own / "scratch"),
    }
    variables = {"migrations": "cgroup", "on_failure": "keep", "hooks_dir": str(own), "report_dir": str(own / "report")}
    output = on_site(tmp_path / "play.yml", "--diff", "-vvv", env=env, **variables).fails().output

    node = json.loads((own / "report/report.json").read_text())["run"]["nodes"]["one"]
    assert (node["step"], node["state"]) == ("Reboot", "kept")
    assert not leaks(output + all_text(own / "report"), MARKER)
    assert "https://********@hooks.example" in node["cause"] and "/var/lib/refit/kernel-command-lines" in node["message"]
    for shown in (
        '+GRUB_CMDLINE_LINUX="console=ttyS0 rd.iscsi.password=******** ',
        "CUSTOM STATS",
        "the hook ran on one",
        f"reports in {own}/report",
    ):
        assert shown in output
    assert image.host.text("/var/lib/refit/kernel-command-lines") == f"ro {arguments}\n"
    assert arguments in image.host.text("/boot/grub/custom.cfg")
