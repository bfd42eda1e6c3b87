"""Carries out a list of steps. Operations that follow each other share one visit to the node."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils.errors import RefitError
from ..migrations.steps import Call, Session, Step
from ..model.nested import Json
from ..model.node import Operation
from . import narration


def execute(steps: Sequence[Step], session: Session) -> list[Json]:
    """Returns the results of the steps that are no mere checks, and stops at the first that fails."""
    if session.node.check_mode:
        steps = [step for step in steps if isinstance(step, Operation) or step.has_check_mode]
    results: list[Json] = []
    for _kind, neighbours in itertools.groupby(steps, key=type):
        group = list(neighbours)
        operations = [step for step in group if isinstance(step, Operation)]
        for operation, result in zip(operations, _visit(operations, session), strict=True):
            session.results[operation.name] = result
            if not operation.check_mode:
                results.append(result)
        for call in (step for step in group if isinstance(step, Call)):
            with named(call.step):
                results.append(call.function(session) or {})
    return results


@contextlib.contextmanager
def named(step: str, is_quiet: bool = False) -> Iterator[None]:
    """Makes a block a step, so that the operator is told of it and an error in it carries its name."""
    try:
        with narration.step(step, is_quiet):
            yield
    except RefitError as error:
        error.step = error.step or step
        raise


def as_checks(steps: Sequence[Step]) -> list[Step]:
    """Returns the writes among the steps as checks, which fail if a file is no longer as it was read."""
    writes = [step for step in steps if isinstance(step, Operation) and step.name in ("write", "restore")]
    return [replace(write, step="Check that the files are as they were read", check_mode=True) for write in writes]


def _visit(operations: list[Operation], session: Session) -> list[Json]:
    """One line names all that a visit does, since nothing comes back from the node before its end."""
    doing = [operation.step for operation in operations if not operation.check_mode and operation.name != "read"]
    with narration.step("; ".join(dict.fromkeys(doing)) or "Read the node", is_quiet=not doing):
        return session.node.visit(operations)
