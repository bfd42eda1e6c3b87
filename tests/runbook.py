"""Follows docs/runbook.md word for word, in a home of its own, as a new user would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from lab import cluster
from lab.demo import observe
from lab.layout import state_dir
from lab.process import run
from lab.scenario import MACHINES
from tests import nodes

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/runbook.md").read_text()


def commands():
    """Returns the two ways to install, and all that follows."""
    tarball, git, *rest = [line for block in re.findall(r"(?s)```sh\n(.*?)```", PAGE) for line in block.splitlines()]
    return {"tarball": tarball, "git": git}, rest


class Shell:
    def __init__(self, folder, environment):
        self.folder, self._environment = folder, environment

    def start(self, typed):
        print(f"$ {typed}")
        # In the background it would ignore Ctrl-C.
        command = [
            "env",
            "--default-signal=INT",
            "sh",
            "-c",
            f"exec 2>&1; {'exec ' if typed.startswith('ansible-playbook') else ''}{typed}",
        ]
        return subprocess.Popen(
            command, cwd=self.folder, env=self._environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )

    def end(self, process, succeeds):
        output = process.communicate()[0]
        print(output)
        assert (process.returncode == 0) == succeeds
        return output

    def type(self, typed, succeeds=True):
        return self.end(self.start(typed), succeeds)


def follow(home, way, before_each=lambda _shell, _line: None):
    """Returns the shell, for what comes after the runbook."""
    checkout, folder = home / "checkout", home / "work"
    shutil.copytree(ROOT, checkout)
    for arguments in (["init"], ["add", "."], ["-c", "user.name=lab", "-c", "user.email=lab@lab.example", "commit", "--message=All"]):
        run("git", "-C", checkout, *arguments)
    run("ansible-galaxy", "collection", "build", checkout, "--output-path", folder)
    shutil.copy(state_dir() / "inventory.yml", folder / "inventory")
    (folder / "refit.yml").write_text(re.findall(r"(?s)```yaml\n(.*?)```", PAGE)[0])
    # Nothing may lead Ansible to this copy of the collection.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHONPATH"))}
    environment.update(HOME=str(home), PIP_NO_INDEX="1", ANSIBLE_SSH_CONTROL_PATH_DIR=os.environ["ANSIBLE_SSH_CONTROL_PATH_DIR"])

    installs, rest = commands()
    shell, output, outcomes = Shell(folder, environment), "", []
    for line in [installs[way], *rest]:
        fingerprint = "".join(re.findall(r"Fingerprint: (\S+)", output)[-1:])
        typed = line.replace("/PATH/TO/CHECKOUT", str(checkout)).replace("FINGERPRINT", fingerprint)
        before_each(shell, typed)
        output = shell.type(typed)
        if "refit.k8s.migrate" in line:
            outcomes.append([observe(machine) == nodes.migrated() for machine in MACHINES])
    assert outcomes == [[False, False], [True, False], [True, True]]
    assert "Migration of 2 nodes: 2 done." in output
    assert len(cluster.get("daemonsets", "--namespace=kube-system")["items"]) == 1
    assert all(cluster.call_web(machine) for machine in MACHINES)
    return shell
