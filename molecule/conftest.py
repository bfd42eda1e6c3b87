import pytest

from lab.layout import state_dir
from lab.scenario import MACHINES
from tests import nodes


@pytest.fixture(params=MACHINES, ids=lambda machine: machine.node)
def machine(request):
    return request.param


@pytest.fixture
def guest(machine):
    return nodes.host_of(machine)


def pytest_runtest_logreport(report):
    """For the sandbox to print last, below all that molecule says afterwards."""
    if report.failed:
        errors = [line for line in report.longreprtext.splitlines() if line.startswith(("E ", ">"))]
        with open(state_dir() / "failures", "a") as failures:
            print(f"FAILED {report.nodeid}", *(line[:300] for line in errors[:4] + errors[4:][-8:]), sep="\n", file=failures)
