"""What every action plugin shares: options, errors, masking, the API, and the node."""

import contextlib
import importlib
import json
import multiprocessing
import os
import shlex
import threading
import time
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import yaml
from ansible import constants
from ansible.module_utils.common.text.converters import to_bytes
from ansible.module_utils.urls import open_url
from ansible.plugins.action import ActionBase

from ...doc_fragments.common import ModuleDocFragment
from ...module_utils.errors import RefitError, Refusal
from ..api import client
from ..migrations.parts import Controller
from ..model.masking import masked
from ..model.nested import Json
from ..roll.run import cause_of, new_id
from .node import AnsibleNode

_ANSIBLE_KEYS = ("invocation", "ansible_facts", "warnings", "deprecations")


class RefitAction(ActionBase):
    # A private module's. A public one takes those that it documents, and None leaves the check to the module on the node.
    OPTIONS: ClassVar[Json | None] = {}
    # Without one of these the task would reach further: the live host, every run, every file or migration.
    NEVER_EMPTY: ClassVar[tuple[str, ...]] = ("root", "run", "path", "migrations")
    # The results that a later task uses as they are. All others are masked.
    VERBATIM: ClassVar[tuple[str, ...]] = ("ansible_facts", "hook", "path", "paths")

    def perform(self, options: Json) -> Json:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        _end_with_the_playbook()
        self.variables = task_vars or {}
        self._passed_on: Json = {}
        try:
            self.options = self._checked_options()
            result = plain(self.perform(self.options))
        except RefitError as error:
            result = {"failed": True, "msg": cause_of(error)}
            if isinstance(error, Refusal):
                result["finding"] = error.finding
        if not self._task.diff:
            result.pop("diff", None)
        result = {"changed": False, **self._passed_on, **result}
        return {name: value if name in self.VERBATIM else masked(value) for name, value in result.items()}

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @cached_property
    def node(self) -> AnsibleNode:
        return AnsibleNode(self, self.options.get("root", "/"))

    @cached_property
    def run_id(self) -> str:
        return str(self.options.get("run") or new_id())

    @property
    def controller(self) -> Controller:
        return Controller(Path(constants.DEFAULT_LOCAL_TMP), partial(open_url, timeout=60))

    def api(self, patience: float = 60) -> contextlib.AbstractContextManager[client.Api]:
        return client.connect(self.options["kubeconfig"], self.options["context"], patience, str(self.controller.scratch))

    def run_module(self, module: str, **options: Any) -> Json:
        result: Json = self._execute_module(module_name=f"refit.k8s.{module}", module_args=options, task_vars=self.variables)
        # The facts hold the Python interpreter that Ansible has discovered.
        self._passed_on.update({key: result[key] for key in ("ansible_facts", "warnings") if result.get(key)})
        if result.get("failed"):
            raise RefitError(" ".join(f"{result.get('msg')} {masked(result.get('module_stderr', ''))[-400:]}".split()))
        return {key: plain(value) for key, value in result.items() if key not in _ANSIBLE_KEYS and not key.startswith("_")}

    def _transfer_data(self, remote_path: str, data: bytes) -> str:
        """Sends a module from memory. Its arguments may hold Secrets, and a kill would leave Ansible's own copy on the controller."""
        if not self._connection.has_pipelining:
            return str(super()._transfer_data(remote_path, data))
        answer = self._low_level_execute_command(f"cat > {shlex.quote(remote_path)}", sudoable=False, in_data=to_bytes(data))
        if answer["rc"]:
            raise RefitError(f"the host does not take the module: {answer['stderr'].strip()}")
        return remote_path

    def _checked_options(self) -> Json:
        """Any other empty option counts as not given, since ansible-core 2.16 renders None as an empty string."""
        empty = [name for name, value in self._task.args.items() if value in ("", None)]
        for name in empty:
            if name in self.NEVER_EMPTY:
                raise RefitError(f"the option {name} is empty. Give it a value, or leave it out for its default")
        self._task.args = {name: value for name, value in self._task.args.items() if name not in empty}
        if self.OPTIONS is None:
            return dict(plain(self._task.args))
        return dict(plain(self.validate_argument_spec(self.OPTIONS or self._documented_options())[1]))

    def _documented_options(self) -> Json:
        documentation = yaml.safe_load(importlib.import_module(self.__module__.replace(".action.", ".modules.")).DOCUMENTATION)
        options: Json = documentation.get("options", {})
        for fragment in documentation["extends_documentation_fragment"]:
            name = fragment.removeprefix("refit.k8s.common").lstrip(".").upper() or "DOCUMENTATION"
            options.update(yaml.safe_load(getattr(ModuleDocFragment, name))["options"])
        return options


class ApiAction(RefitAction):
    """Runs on the controller alone, whichever host the task is for."""

    _requires_connection = False


def _end_with_the_playbook() -> None:
    """Ends this worker soon after Ansible's main process, which it would otherwise outlive, still evicting and renewing the lock."""

    def watch(parent: int | None) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(parent.pid,), daemon=True).start()


def plain(value: Any) -> Any:
    """Returns the value without Ansible's own string and container types."""
    return json.loads(json.dumps(value, default=str))
