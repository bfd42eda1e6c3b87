"""Running the collection as a user does."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import ansible.release

from lab.binaries import oldest_python

# A PYTHONPATH with the ansible-core under test, and without this checkout.
CORE_ONLY = str(Path(ansible.release.__file__).parents[1])


def node_python():
    """Under the one ansible-core that reaches it, modules run on Python 3.6."""
    return str(oldest_python()) if metadata.version("ansible-core").startswith("2.16.") else sys.executable


def hooks(folder, **tasks):
    """Writes a hook with one task for each name. Returns the folder."""
    folder.mkdir(exist_ok=True)
    for name, task in tasks.items():
        (folder / f"{name}.yml").write_text(json.dumps([task]))
    return str(folder)


def waiting_for(path):
    """Returns a task that waits until the test has made this file."""
    return {"ansible.builtin.debug": {"msg": "waiting"}, "until": f"'{path}' is exists", "retries": 900, "delay": 1}


class Run:
    """An ansible-playbook process, started at once."""

    def __init__(self, playbook, *arguments, env=None, cwd=None, **variables):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self.report_dir = Path(self._folder.name, "report")
        extra = {"refit_report_dir": str(self.report_dir), **{f"refit_{name}": value for name, value in variables.items()}}
        # A killed run cannot remove its own temporary folder.
        plain = {"ANSIBLE_NOCOLOR": "1", "ANSIBLE_FORCE_COLOR": "0", "ANSIBLE_LOCAL_TEMP": self._folder.name}
        self.environment = {**os.environ, **plain, **(env or {})}
        with open(self._log, "wb") as log:
            self._process = subprocess.Popen(
                # Under nohup, or in the background, it would ignore these signals.
                [
                    "env",
                    "--default-signal=HUP,INT",
                    "ansible-playbook",
                    str(playbook),
                    *map(str, arguments),
                    "--extra-vars",
                    json.dumps(extra),
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=cwd,
                env=self.environment,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def report(self):
        return json.loads((self.report_dir / "report.json").read_text())

    @property
    def status(self):
        return json.loads((self.report_dir / "status.json").read_text())

    @property
    def pid(self):
        return self._process.pid

    @property
    def is_running(self):
        return self._process.poll() is None

    def findings(self, severity, scope="migration"):
        items = [item for item in self.report["findings"] if item.get("scope", "migration") == scope]
        return sorted((item["id"], item["subject"]) for item in items if item["severity"] == severity)

    def succeeds(self):
        assert self._process.wait(3600) == 0, self.output[-8000:]
        return self

    def fails(self):
        assert self._process.wait(3600) != 0, self.output[-8000:]
        return self

    def kill(self):
        """As a lost controller would go: with its workers, which have sessions of their own."""
        if not self.is_running:
            return
        os.kill(self._process.pid, signal.SIGSTOP)
        # A fork that is under way ends before the stop does.
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        for pid in family(self._process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._process.wait()


def family(pid):
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{pid}\n" in status.read_text():
                children += family(int(status.parent.name))
    return [pid, *children]
