"""The one edit that the lab makes to the fleet nodes' kernel."""

import pytest

from lab import kernel
from lab.process import LabError


@pytest.fixture
def source(tmp_path):
    (tmp_path / "arch/um/os-Linux").mkdir(parents=True)
    return tmp_path / "arch/um/os-Linux/irq.c"


def test_the_kernel_takes_one_event_at_a_time(tmp_path, source):
    source.write_text("#define OTHER 64\n#define MAX_EPOLL_EVENTS\t64\n\nint ready[MAX_EPOLL_EVENTS];\n")
    kernel.take_one_event_at_a_time(tmp_path)
    assert source.read_text() == "#define OTHER 64\n#define MAX_EPOLL_EVENTS 1\n\nint ready[MAX_EPOLL_EVENTS];\n"


def test_a_source_that_the_edit_does_not_fit_is_refused(tmp_path, source):
    source.write_text("int ready[64];\n")
    with pytest.raises(LabError, match=r"irq\.c has changed"):
        kernel.take_one_event_at_a_time(tmp_path)
