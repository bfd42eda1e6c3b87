import pytest

from tests import nodes
from tests.lab.layout import MACHINES


@pytest.fixture(params=MACHINES, ids=lambda machine: machine.node)
def machine(request):
    return request.param


@pytest.fixture
def guest(machine):
    return nodes.host_of(machine)
