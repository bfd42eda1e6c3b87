"""The one way to a node. Ansible's connection stands behind it, and in tests an image folder."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils.errors import RefitError, Refusal
from ...module_utils.waiting import wait_until_clear
from .edits import Edit
from .nested import Json
from .reading import Reading


class Unreachable(RefitError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the host cannot be reached: {cause}")


@dataclass(frozen=True, repr=False)
class Operation:
    """A step that runs on the node. module_utils/operations.py has the names and their arguments."""

    step: str
    name: str
    arguments: Json = field(default_factory=dict)
    edits: tuple[Edit, ...] = ()
    # Whether it only says what it would change.
    check_mode: bool = False
    # What its failure means for the node, beyond the cause.
    consequence: str = ""
    # The seconds for which it may wait, beyond its argument `timeout`.
    seconds: int = 0


def reading(subjects: Sequence[str], paths: Sequence[str] = (), files: Sequence[str] = (), step: str = "Read the node") -> Operation:
    return Operation(step, "read", {"subjects": list(subjects), "paths": list(paths), "files": list(files)})


def writing(
    step: str, run: str, migration: str, edits: Sequence[Edit], origin: str | None = None, loader: str | None = None
) -> list[Operation]:
    """Returns the operation that writes through the journal, or none where there is nothing to write."""
    if not edits and not loader:
        return []
    return [Operation(step, "write", {"run": run, "migration": migration, "origin": origin, "loader": loader}, tuple(edits))]


def summary(results: Sequence[Json]) -> Json:
    """Returns what several results come to, as a module reports it."""
    return {
        "changed": any(result.get("changed") for result in results),
        "paths": list(dict.fromkeys(path for result in results for path in result.get("paths", []))),
        "diff": {"prepared": "".join(result["diff"]["prepared"] for result in results if "diff" in result)},
    }


class Node(ABC):
    check_mode = False
    # The seconds that a visit may take beyond the waits of its operations. SSH can wait for hours on a machine without power.
    timeout: int | None = None

    @abstractmethod
    def send(self, requests: list[Json], timeout: int | None) -> Json:
        """Runs the requested operations in one module run, and returns its answer."""

    @abstractmethod
    def command(self, text: str) -> str:
        """Returns the last word of the output of a shell command that needs no root. It costs a fraction of a visit."""

    @abstractmethod
    def upload(self, path: Path) -> str:
        """Copies a file to a temporary place on the node, and returns that."""

    @abstractmethod
    def ask_to_reboot(self) -> None: ...

    @abstractmethod
    def disconnect(self) -> None: ...

    def visit(self, operations: Sequence[Operation]) -> list[Json]:
        """Returns a result for each operation. An error names the step that met it."""
        if not operations:
            return []
        requests = _requests(operations, self.check_mode)
        timeout = self.timeout and self.timeout + sum(operation.arguments.get("timeout", 0) + operation.seconds for operation in operations)
        try:
            answer = self.send(requests, timeout)
        except RefitError as error:
            error.step = operations[0].step if len(operations) == 1 else f"{operations[0].step}, or a later one"
            raise
        results: list[Json] = answer["results"]
        if "error" in answer:
            raise _error(answer["error"], operations[len(results)])
        for operation, request, result in zip(operations, requests, results, strict=True):
            if operation.edits:
                unchanged = {change["path"] for change in request["arguments"]["changes"]} - set(result["paths"])
                made = [edit for edit in operation.edits if edit.path not in unchanged]
                result.update(changed=result["changed"] or bool(made), paths=[edit.path for edit in made])
                result["diff"] = {"prepared": "".join(edit.diff() for edit in made)}
        return results

    def read(self, subjects: Sequence[str], paths: Sequence[str] = ()) -> Reading:
        return Reading.from_result(self.visit([reading(subjects, paths)])[0])

    def boot_id(self, timeout: int = 0, other_than: str | None = None) -> str:
        """Waits until the host takes commands, and returns its boot ID."""
        found = ""

        def obstacle() -> str | None:
            nonlocal found
            try:
                found = self.command("cat /proc/sys/kernel/random/boot_id")
                problem = "the host has not rebooted" if found == other_than else None
            except RefitError as error:
                problem = str(error)
            if problem:
                # A shared SSH connection to a machine that has gone down would hang.
                self.disconnect()
            return problem

        wait_until_clear(obstacle, timeout)
        return found

    def reboot(self, timeout: int) -> str:
        """Returns the new boot ID."""
        before = self.boot_id()
        self.ask_to_reboot()
        self.disconnect()
        return self.boot_id(timeout, other_than=before)


def _requests(operations: Sequence[Operation], check_mode: bool) -> list[Json]:
    """Returns the operations as the node takes them. In check mode it gets only the first edit of each file, since later ones build on that."""
    requests: list[Json] = []
    only_checked: set[str] = set()
    for operation in operations:
        arguments, is_check = dict(operation.arguments), check_mode or operation.check_mode
        if operation.name == "write":
            arguments["changes"] = [edit.change() for edit in operation.edits if not (is_check and edit.path in only_checked)]
        if is_check:
            only_checked.update(edit.path for edit in operation.edits)
        requests.append({"step": operation.step, "name": operation.name, "arguments": arguments, "check_mode": is_check})
    return requests


def _error(failure: dict[str, str], operation: Operation) -> RefitError:
    text = f"{failure['msg']}. {operation.consequence}" if operation.consequence else failure["msg"]
    error = Refusal(failure["finding"], text) if "finding" in failure else RefitError(text)
    error.step = operation.step
    return error
