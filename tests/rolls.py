"""Drives the real runner on an image node, in this process and in the order of the role's own task file."""

import base64
import contextlib
import hashlib
import json
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import yaml

from plugins.module_utils import waiting
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import lock, progress
from plugins.plugin_utils.migrations.kube_proxy import merge
from plugins.plugin_utils.migrations.parts import Controller
from plugins.plugin_utils.report import files
from plugins.plugin_utils.roll import calls, closing, execution, opening, pacing, rehearsal, runner
from plugins.plugin_utils.roll.run import Run, new_id
from plugins.plugin_utils.roll.runner import Runner
from plugins.plugin_utils.upgrade.survey import Survey
from tests import playbooks
from tests.image_node import OLD_CONTAINERD, ImageNode
from tests.snapshots import settings_of

SECRET = b"marker-5d1f"
ORIGINAL = {"cgroup": "v1", "containerd": OLD_CONTAINERD, "driver": "cgroupfs", "kubelet": True, "static Pod": False, "kube-proxy": "ipvs"}
MIGRATED = {"cgroup": "v2", "containerd": "2.3.7", "driver": "systemd", "kubelet": True, "static Pod": True, "kube-proxy": "nftables"}
_CHECKLIST = yaml.safe_load((Path(__file__).parents[1] / "roles/rollout/tasks/node.yml").read_text())
BLOCKS = [[task["refit.k8s._node"]["task"] for task in block["block"] if "refit.k8s._node" in task] for block in _CHECKLIST]


class Killed(BaseException):
    """The controller is gone."""


class Site:
    """A cluster with one image node, which has all four migrations to come."""

    def __init__(self, cluster, kubeconfig, folder):
        self.cluster, self.api, self.folder = cluster, cluster.api, folder
        cluster.add(
            "/api/v1/namespaces/kube-system/secrets", {"metadata": {"name": "agent"}, "data": {"token": base64.b64encode(SECRET).decode()}}
        )
        cluster.add("/api/v1/namespaces/kube-system/configmaps", {"metadata": {"name": "agent"}, "data": {"agent.conf": "interval=30"}})
        tarball = folder / "releases" / "containerd-2.3.7-linux-amd64.tar.gz"
        tarball.parent.mkdir()
        tarball.touch()
        Path(f"{tarball}.sha256sum").write_text(hashlib.sha256(b"").hexdigest())
        self.variables = {
            "kubeconfig": kubeconfig,
            "artifact_dir": str(tarball.parent),
            "soak_time": 0,
            "verify_timeout": 20,
            "drain_timeout": 20,
        }
        self.nodes = []
        self.node = self.add_node("one")

    def add_node(self, name):
        node = ImageNode.create(self.folder / name, name, self.cluster)
        self.assert_runs(ORIGINAL, node)
        self.nodes.append(node)
        return node

    def roll(self, command="migrate", faults=None, **variables):
        return Roll(self, command, faults or {}, **variables)

    def play(self, playbook, *arguments, env=None, failing=None, own=None, **variables):
        """Starts a real playbook on the nodes. By node, `failing` names a step and `own` has host variables."""
        inventory, environment = self.inventory(failing, own)
        return playbooks.Run(playbook, "-i", inventory, *arguments, env={**environment, **(env or {})}, **{**self.variables, **variables})

    def inventory(self, failing=None, own=None):
        """Returns its file, and the environment in which its hosts are the nodes."""
        hosts = {
            node.name: {
                "image_root": str(node.image.root),
                "failing_step": (failing or {}).get(node.name),
                **(own or {}).get(node.name, {}),
            }
            for node in self.nodes
        }
        (self.folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": {"ansible_connection": "local"}}}))
        tests = Path(__file__).parent
        environment = {
            "ANSIBLE_CALLBACK_PLUGINS": str(tests / "integration/callback_plugins"),
            "PYTHONPATH": os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(tests.parent)]),
            "IMAGE_NODES_KUBECONFIG": self.variables["kubeconfig"],
        }
        return self.folder / "hosts.json", environment

    def add_workload(self):
        if not self.cluster.pod_names():
            self.cluster.add_pod("work", "one")

    def assert_runs(self, expected, node=None):
        node = node or self.node
        waiting.wait_until_clear(lambda: None if (found := node.observed()) == expected else f"{found} is not {expected}", 20)

    @property
    def record(self):
        return progress.read(self.cluster.node("one")) or {}

    @property
    def is_cordoned(self):
        return bool(self.cluster.node("one")["spec"].get("unschedulable"))

    @property
    def lock_holder(self):
        return lock.status(self.api)["holder"]

    def close(self):
        for node in self.nodes:
            self.api.delete(f"/api/v1/nodes/{node.name}")
        merge.undo_unused_split(self.api, 60)


class Roll:
    """One run, started at once. `faults` maps a step's number or name to the error that it meets, or to something that happens then.

    `hooks` has a function for each, and `before_step` is called with the name of each step of the node's list.
    Without `reports` it leaves out the upgrade checks' lists, the rehearsal and, unless it `is_judged`, the end of the run.
    """

    def __init__(
        self, site, command, faults, check_mode=False, reports=True, api=None, hooks=None, before_step=None, is_judged=False, **variables
    ):
        self.steps, self.results, self.is_killed, self._is_judged = [], [], False, reports or is_judged
        self._site, self._faults, self._hooks, self._before_step = site, dict(faults), hooks or {}, before_step or (lambda _name: None)
        self.outcome, self.recoveries = None, []
        if hooks:
            variables["hooks_dir"] = playbooks.hooks(Path(tempfile.mkdtemp(dir=site.folder)), **{name: {} for name in hooks})
        given = {**site.variables, "report_dir": str(site.folder / "report"), "take_over": site.lock_holder, **variables}
        run_id = new_id()
        self.run = Run(site.folder / run_id, run_id, f"holder-{run_id}", command, settings_of(**given), ["host"], 5, check_mode)
        self.run.save()
        site.node.visits = 0
        with (
            mock.patch.object(site.node, "at_step", self._at_step),
            mock.patch.object(execution, "named", self._named),
            mock.patch.object(calls, "named", self._named),
            mock.patch.object(runner, "named", self._named),
            mock.patch.object(Runner, "_take_some", self._watching(Runner._take_some)),
            mock.patch.object(Run, "api", lambda _run, patience: contextlib.nullcontext((api or site.api).with_patience(patience))),
            mock.patch.object(files, "write", files.write if reports else mock.Mock()),
            mock.patch.object(rehearsal, "findings", rehearsal.findings if reports else mock.Mock(return_value={})),
            mock.patch.object(Survey, "_list", Survey._list if reports else mock.Mock(return_value=[])),
            # The kubelet acts whenever refit would wait for it.
            mock.patch.object(waiting, "time", mock.Mock(monotonic=time.monotonic, sleep=self._wait)),
        ):
            try:
                self._play()
            except Killed:
                self.is_killed, self.state = True, self.run.state_of("host")

    @property
    def report(self):
        return json.loads((self._site.folder / "report" / "report.json").read_text())

    @property
    def ended_in(self):
        """The state in which a failure has left the node."""
        return self.state.failure and self.state.failure.state

    @property
    def diff(self):
        return "".join(result["diff"]["prepared"] for result in self.results if "diff" in result)

    @property
    def has_failed(self):
        return self.outcome["outcome"] == "failed" if self.outcome else self.run.has_failed

    def completes(self):
        assert not self.is_killed and not self.has_failed, self.outcome or self.run.ledger.error or self.state.failure
        return self

    def _play(self):
        say = [].append
        self._tasks().inspect()
        opening.plan(self.run, say)
        if self.run.command == "assess":
            return
        opening.take_lock(self.run)
        self._block(["stage"])
        is_due = self.run.command in ("migrate", "rollback") and self.run.node_of
        while is_due and self._is_admitted():
            for block in BLOCKS:
                self._block(block)
            is_due = self.run.state_of("host").is_put_off
        if self._is_judged:
            self._block(["look_last"])
        self.state = self.run.state_of("host")
        if self._is_judged:
            self.outcome = closing.finish(self.run, say)
        else:
            lock.release(self._site.api, self.run.holder)

    def _is_admitted(self):
        with contextlib.suppress(RefitError):
            return pacing.admit(self.run, ["host"], [].append)["go"]
        return False

    def _block(self, tasks):
        """Does what Ansible does with a block and its rescue, in which a failure is ignored."""
        is_in_a_hook = False
        try:
            for task in tasks:
                self.results.append(self._tasks().look_last() if task == "look_last" else self._tasks().take(task))
                if hook := self.results[-1].get("hook"):
                    is_in_a_hook = True
                    self._before_step(Path(hook).stem)
                    self._hooks[Path(hook).stem]()
                    is_in_a_hook = False
                    self.results.append(self._tasks().after_hook())
        except AssertionError:
            raise
        except Exception as error:
            with contextlib.suppress(RefitError):
                self.recoveries.append(self._tasks().recover("a task", str(error), is_in_a_hook))

    def _watching(self, take_some):
        def watched(runner, attempt, rest):
            self._before_step(rest[0].name)
            return take_some(runner, attempt, rest)

        return watched

    def _wait(self, seconds):
        self._site.node.sync()
        time.sleep(seconds / 10)

    def _tasks(self):
        return Runner(self.run, "host", self._site.node, Controller(self._site.folder, None))

    def _at_step(self, step):
        fault = self._faults.pop(len(self.steps), None) or self._faults.pop(step, None)
        self.steps.append(step)
        if isinstance(fault, BaseException):
            raise fault
        if fault:
            fault()

    @contextlib.contextmanager
    def _named(self, step, is_quiet=False, named=execution.named):
        with named(step, is_quiet):
            self._at_step(step)
            yield
