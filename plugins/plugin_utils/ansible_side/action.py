"""What every action plugin shares: options, errors, the API, and visits to the node."""

import contextlib
import json
import secrets
import time
from collections.abc import Iterator
from typing import Any, ClassVar

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ...module_utils.errors import RefitError, Refusal
from ..api import client
from ..api.lock import LockLost
from ..model.edits import Edit
from ..model.findings import CATALOGUE
from ..model.nested import Json
from ..model.reading import Reading

API_OPTIONS: Json = {"kubeconfig": {"type": "path"}, "context": {"type": "str"}}
ROOT_OPTION: Json = {"root": {"type": "path", "default": "/"}}
RUN_OPTION: Json = {"run": {"type": "str"}}
_ANSIBLE_KEYS = ("invocation", "ansible_facts", "warnings", "deprecations")


class RefitAction(ActionBase):
    # None passes the task's options on unchecked, to a module that checks them itself.
    OPTIONS: ClassVar[Json | None] = {}

    def perform(self, options: Json) -> Json:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self._passed_on: Json = {}
        # ansible-core 2.16 renders None as an empty string.
        self._task.args = {name: value for name, value in self._task.args.items() if value not in ("", None)}
        self.options = plain(self._task.args if self.OPTIONS is None else self.validate_argument_spec(self.OPTIONS)[1])
        try:
            result = self.perform(self.options)
        except Refusal as refusal:
            result = {"failed": True, "finding": refusal.finding, "msg": f"{refusal}. {CATALOGUE[refusal.finding]['fix']}"}
        except RefitError as error:
            result = {"failed": True, "msg": str(error), "lock_lost": isinstance(error, LockLost)}
        except AnsibleConnectionFailure as error:
            # Ansible would drop an unreachable host from the play, with no rescue and no report.
            result = {"failed": True, "msg": unreachable(error)}
        if not self._task.diff:
            result.pop("diff", None)
        return {"changed": False, **self._passed_on, **result}

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @property
    def scratch(self) -> str:
        """Private to this ansible-playbook process, shared by its forks, and removed when it ends."""
        return str(constants.DEFAULT_LOCAL_TMP)

    def api(self, patience: float = 60) -> contextlib.AbstractContextManager[client.Api]:
        return client.connect(self.options["kubeconfig"], self.options["context"], patience, self.scratch)

    def on_node(self, module: str, **options: Any) -> Json:
        result: Json = self._execute_module(module_name=f"refit.k8s.{module}", module_args=options, task_vars=self.variables)
        # The facts hold the Python interpreter that Ansible has discovered.
        self._passed_on.update({key: result[key] for key in ("ansible_facts", "warnings") if result.get(key)})
        if result.get("failed"):
            if result.get("finding"):
                raise Refusal(result["finding"], result["msg"])
            raise RefitError(" ".join(f"{result.get('msg')} {result.get('module_stderr', '')[-400:]}".split()))
        return {key: plain(value) for key, value in result.items() if key not in _ANSIBLE_KEYS and not key.startswith("_")}

    def read_node(self, subjects: list[str], paths: list[str] | None = None) -> Reading:
        with self._hidden_from_the_log():
            return Reading.from_result(self.on_node("_node_read", root=self.options.get("root", "/"), subjects=subjects, paths=paths or []))

    def write_node(self, migration: str, edits: list[Edit], origin: str | None = None, loader: str | None = None) -> Json:
        """The one way in which a file on a node is changed."""
        if not edits and not loader:
            return {"changed": False, "paths": []}
        changes = [edit.change() for edit in edits]
        with self._hidden_from_the_log():
            result = self.on_node(
                "_node_write",
                root=self.options.get("root", "/"),
                run=self.run_id,
                migration=migration,
                changes=changes,
                origin=origin,
                loader=loader,
            )
        return {**result, "diff": {"prepared": "".join(edit.diff() for edit in edits if edit.path in result["paths"])}}

    @property
    def run_id(self) -> str:
        return str(self.options.get("run") or new_run_id())

    @contextlib.contextmanager
    def _hidden_from_the_log(self) -> Iterator[None]:
        """The SSH plugin prints a module's output at -vvv. The task's own no_log would hide the diff and the errors too."""
        context = self._connection._play_context
        earlier, context.no_log = context.no_log, True
        try:
            yield
        finally:
            context.no_log = earlier


class NodeModuleAction(RefitAction):
    """For a module that needs nothing from the controller but its handling of errors."""

    OPTIONS = None
    MODULE = ""

    def perform(self, options: Json) -> Json:
        return self.on_node(self.MODULE, **options)


class ApiAction(RefitAction):
    """Runs on the controller alone, whichever host the task is for."""

    _requires_connection = False


def unreachable(error: Exception) -> str:
    return f"the host cannot be reached: {' '.join(str(error).split())[-300:]}"


def plain(value: Any) -> Any:
    """Without Ansible's own string and container types."""
    return json.loads(json.dumps(value, default=str))


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}"
