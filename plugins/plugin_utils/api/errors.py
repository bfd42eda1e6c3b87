"""What can go wrong between the controller and the API server."""

import contextlib
import re
from collections.abc import Iterator

from ..model.nested import Json
from ..model.work import OutsideFault

ADD_THE_RIGHT = "Apply this release's rbac/, or give your own credentials that right"


class ApiFault(OutsideFault):
    """The API did not do what was asked."""

    # The seconds for which the server has asked to be left alone.
    retry_after = 0.0


class ApiError(ApiFault):
    """The server has answered with a refusal."""

    def __init__(self, request: str, code: int, status: Json) -> None:
        message = status.get("message", "no message")
        if code == 403 and re.search(r" cannot (create|patch|delete) resource ", message):
            message += f". {ADD_THE_RIGHT}"
        super().__init__(f"{request} got {code}: {message}")
        self.code = code
        self.status = status


class ApiUnreachable(ApiFault):
    """There is no answer, or one that may be different in a moment."""


class ApiSilent(ApiUnreachable):
    """No API server has answered, though a balancer in front of it may have."""


class BadCredentials(ApiFault):
    """The credentials cannot be read, or the server does not accept them."""


@contextlib.contextmanager
def ignoring(*codes: int) -> Iterator[None]:
    """Leaves the block at a refusal with one of these codes."""
    try:
        yield
    except ApiError as error:
        if error.code not in codes:
            raise
