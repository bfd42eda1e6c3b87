"""The runbook after an install from git, with an operator's mistakes made on the way."""

import re
import signal

from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes, runbook
from tests.playbooks import hooks

CANARY, OTHER = MACHINES


def are_refused(shell, line):
    before = [nodes.files(machine) for machine in MACHINES]
    assert "has no hosts" in shell.type(line.replace("-i inventory ", ""), succeeds=False)
    forgotten = shell.type(
        f"{line.replace('-e @refit.yml ', '')} -e refit_migrations=cgroup,containerd -e refit_trial_boot=false", succeeds=False
    )
    assert "The cluster remembers the approval" in forgotten
    folder = hooks(shell.folder / "hooks", before_drain={"ansible.builtin.command": "touch /etc/unapproved"})
    assert "the hook before_drain is new" in shell.type(f"{line} -e refit_hooks_dir={folder}", succeeds=False)
    (approved,) = re.findall(r"refit_approved_plan: (\S+)-1", (shell.folder / "refit.yml").read_text())
    assert "has been edited" in shell.type(f"{line} -e refit_approved_plan={approved}-2 -e refit_batch_size=2", succeeds=False)
    assert [(nodes.files(machine), nodes.progress(machine)) for machine in MACHINES] == [(files, {}) for files in before]


def is_interrupted_and_resumed(shell, line):
    process = shell.start(f"{line} >interrupted.log 2>&1")
    log = shell.folder / "interrupted.log"
    wait_until(
        "the reboot",
        lambda: process.poll() is not None or (log.exists() and f"{CANARY.node}: Reboot" in log.read_text()),
        900,
        interval=0.1,
    )
    process.send_signal(signal.SIGINT)
    shell.end(process, succeeds=False)
    node, lock, command = log.read_text().splitlines()[-3:]
    assert (node.startswith(CANARY.node), "kubelet" in node, nodes.lock_holder() in lock) == (True, True, True), log.read_text()[-2000:]
    wait_until("the node to answer", lambda: nodes.host_of(CANARY).run("true").succeeded, 300)
    shell.type(command.removeprefix("Next: "))


def make_mistakes(shell, line):
    if "refit_stop_after_canaries" in line:
        are_refused(shell, line)
        is_interrupted_and_resumed(shell, line)
    elif "refit_deadline" in line:
        shell.type(f"{line} --limit {OTHER.host} -e refit_report_dir=elsewhere")


def test_the_runbook_migrates_the_cluster_in_spite_of_mistakes(tmp_path):
    shell = runbook.follow(tmp_path, "git", make_mistakes)
    signed = shell.type(f"ansible-playbook -i inventory -e @refit.yml refit.k8s.assess -e refit_kubeconfig={state_dir()}/assess.conf")
    assert "Migration of 2 nodes: 2 done." in signed
