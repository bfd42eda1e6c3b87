"""How a module that runs on a node reports an error."""

from typing import Dict

from .errors import Refusal


def failure(error: Exception) -> Dict[str, str]:
    """Returns the `msg` for the operator, and for a refusal also its `finding`."""
    if isinstance(error, Refusal):
        return {"msg": error.evidence, "finding": error.finding}
    if isinstance(error, PermissionError):
        return {"msg": f"{error}. refit needs root on a node; check the become settings"}
    return {"msg": str(error)}
