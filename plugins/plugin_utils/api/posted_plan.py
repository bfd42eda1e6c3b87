"""The ConfigMap in which a roll posts its plan for `status`. Nothing else reads it. docs/state.md has the format."""

import json

from ...module_utils import shapes
from ...module_utils.errors import RefitError
from ..model.masking import masked
from ..model.nested import Json, dig
from ..model.progress import TIME
from . import config_maps
from .client import Api

FORMAT = 1
NAME = "refit-plan"
_PATH = config_maps.path_of(NAME)
_KEY = "plan.json"
_TEXTS = shapes.list_of(shapes.TEXT)
_SHAPE = shapes.record(
    {
        "format": shapes.format_number(FORMAT),
        **dict.fromkeys(("run", "holder", "command"), shapes.TEXT),
        "posted": TIME,
        "invocation": shapes.record(
            {
                **dict.fromkeys(("options", "withheld", "playbooks"), _TEXTS),
                "limit": shapes.or_null(shapes.TEXT),
                "variables": shapes.MAPPING,
            }
        ),
        "soak": shapes.number_up_to(1 << 31),
        "batches": shapes.list_of(shapes.mapping_of(shapes.TEXT, shapes.one_of(("none", "drain", "restart", "reboot")))),
        "done": _TEXTS,
        "left_out": _TEXTS,
    },
    {"migrations": _TEXTS, "stop": shapes.number_up_to(1 << 63)},
)


def post(api: Api, plan: Json) -> None:
    """Replaces the plan of any earlier run."""
    data = {_KEY: json.dumps({"format": FORMAT, "posted": api.now.isoformat(timespec="seconds"), **masked(plan)})}
    config_maps.put(api, NAME, {"data": data})


def read(api: Api) -> Json | None:
    if not (config_map := api.find(_PATH)):
        return None
    try:
        plan: Json = json.loads(dig(config_map, "data", _KEY, default=""))
        _SHAPE(plan, _KEY)
    except (ValueError, RecursionError, shapes.Mismatch) as error:
        raise RefitError(f"the ConfigMap kube-system/{NAME} cannot be read: {error}") from None
    return plan


def remove(api: Api) -> None:
    api.delete(_PATH)
