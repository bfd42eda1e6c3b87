"""Carries out a list of steps. Operations that follow each other share one visit to the node."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ...module_utils.errors import RefitError
from ..migrations.parts import Call, Session
from ..model.nested import Json
from ..model.node import Operation
from . import narration


def execute(steps: Sequence[Operation | Call[Any]], session: Session) -> list[Json]:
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
            with named(call.step, call.is_quiet):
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


def _visit(operations: list[Operation], session: Session) -> list[Json]:
    """One line names all that a visit does, since nothing comes back from the node before its end."""
    doing = [operation.step for operation in operations if not operation.check_mode and operation.name not in ("read", "put_back")]
    with narration.step("; ".join(dict.fromkeys(doing)) or "Read the node", is_quiet=not doing):
        return session.node.visit(operations)
