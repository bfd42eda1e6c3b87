"""The cluster's Services, as kube-proxy's migration needs them: their ports."""

import re
from collections.abc import Iterable
from functools import partial

from ...api import endpoints
from ...api.client import Api
from ...model.nested import Json


def node_ports(api: Api) -> list[int]:
    """Reads one short row for each Service, in which a port looks like 80:30080/TCP."""
    rows = endpoints.of_exposed(partial(api.rows, "/api/v1/services"))
    return sorted({int(port) for row in rows for port in re.findall(r":(\d+)/", row["Port(s)"])})


def node_ports_of(services: Iterable[Json]) -> list[int]:
    return sorted({port["nodePort"] for service in services for port in service["spec"].get("ports") or [] if "nodePort" in port})
