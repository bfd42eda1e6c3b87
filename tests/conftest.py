import sys

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_PORTS_OF_THE_KUBELET_AND_KUBE_PROXY = (10248, 10249, 10250, 10255, 10256)


def pytest_addoption(parser):
    parser.addoption("--case", default="", help="run only the cases of the fault sweep whose name holds this text")


def _keep_off_this_machines_node(event, arguments):
    """A developer's machine may run containerd or a kubelet. tests/integration/stand_in/ does the same for playbooks."""
    if event == "socket.connect":
        address = arguments[1]
        if isinstance(address, tuple):
            assert address[1] not in _PORTS_OF_THE_KUBELET_AND_KUBE_PROXY, f"a test has reached for this machine's {address}"
        else:
            assert "/run/containerd/" not in str(address)[:20], f"a test has reached for this machine's {address}"


sys.addaudithook(_keep_off_this_machines_node)
