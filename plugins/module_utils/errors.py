"""Errors whose text is meant for the operator."""

from typing import Dict


class RefitError(Exception):
    """Names a cause. Never holds a secret value."""

    # The step of a roll that met it, once that is known.
    step = ""


class Refusal(RefitError):
    """Something that refit will not change. The ID is that of the finding which reports it."""

    def __init__(self, finding: str, evidence: str) -> None:
        super().__init__(f"{finding}: {evidence}")
        self.finding = finding
        self.evidence = evidence


def failure(error: Exception) -> Dict[str, str]:
    """Returns the `msg` for the operator, and for a refusal also its `finding`."""
    if isinstance(error, Refusal):
        return {"msg": error.evidence, "finding": error.finding}
    if isinstance(error, PermissionError):
        return {"msg": f"{error}. refit needs root on a node; check the become settings"}
    return {"msg": str(error)}
