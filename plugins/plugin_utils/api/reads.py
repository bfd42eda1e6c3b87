"""Reads that may be refused. What was not read is kept by name, so that it is never taken for an empty list."""

import contextlib
from collections.abc import Iterator

from ..model.nested import Json
from .client import Api
from .errors import ApiError, ApiUnreachable


class Reads:
    """Only a refusal is tolerated, unless the read `is_optional`: no migration needs it, so no fault of it may stop one."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.unread: dict[str, str] = {}

    @contextlib.contextmanager
    def attempt(self, name: str, is_optional: bool = False) -> Iterator[None]:
        try:
            yield
        except (ApiError, ApiUnreachable) as error:
            if not is_optional and not (isinstance(error, ApiError) and error.code == 403):
                raise
            self.unread.setdefault(name, str(error))

    def items(self, path: str, is_optional: bool = False) -> Iterator[Json]:
        with self.attempt(path.rpartition("/")[2], is_optional):
            yield from self.api.items(path)
