"""The ConfigMap in which the cluster remembers the approved plan, and the one that was staged last. docs/state.md has the format."""

import base64
import gzip
import io
import zlib
from typing import Literal

from ...module_utils.errors import RefitError
from ..model.nested import dig
from ..model.plan_record import MAX_BYTES, PlanRecord
from . import config_maps
from .client import Api

NAME = "refit-approval"
WITHDRAW = f"kubectl -n kube-system delete configmap {NAME}"
Role = Literal["approved", "staged"]
_ROLES: tuple[Role, ...] = ("approved", "staged")
_PATH = config_maps.path_of(NAME)


def read(api: Api) -> dict[Role, PlanRecord]:
    stored = dig(api.find(_PATH), "binaryData", default={})
    return {role: _unpacked(stored[f"{role}.json.gz"], role) for role in _ROLES if f"{role}.json.gz" in stored}


def remember(api: Api, role: Role, plan: PlanRecord) -> None:
    """Replaces the plan that had this role. The fingerprint stands beside it for people to read."""
    packed = base64.b64encode(gzip.compress(plan.as_bytes())).decode()
    config_maps.put(api, NAME, {"data": {role: plan.fingerprint}, "binaryData": {f"{role}.json.gz": packed}})


def forget(api: Api) -> None:
    # A role of an earlier release may read the name, and not delete it.
    if api.find(_PATH):
        api.delete(_PATH)


def _unpacked(packed: str, role: Role) -> PlanRecord:
    try:
        with gzip.open(io.BytesIO(base64.b64decode(packed))) as file:
            return PlanRecord.from_bytes(file.read(MAX_BYTES + 1), "it")
    except (OSError, EOFError, zlib.error, RefitError) as error:
        raise RefitError(f"the {role} plan in the ConfigMap kube-system/{NAME} is damaged: {error}. Withdraw it with: {WITHDRAW}") from None
