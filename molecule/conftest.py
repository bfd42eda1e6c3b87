import pytest

from tests import nodes
from tests.lab.layout import MACHINES, state_dir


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
