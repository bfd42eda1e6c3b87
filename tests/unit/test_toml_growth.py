"""The work of reading and converting a config grows with its size, and no faster. Work is counted in executed lines, never timed."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from plugins.module_utils.errors import Refusal
from plugins.module_utils.probes import node
from plugins.plugin_utils.formats.containerd.conversion import Conversion
from plugins.plugin_utils.formats.toml_text import Document
from plugins.plugin_utils.model.reading import Reading
from tests.images import Image
from tests.toml_loads import LOADS, each

SMALL, LARGE = 12, 48
# Linear work gives at most 4, and quadratic work up to 16.
MOST_GROWTH = 4.2


def lines_run(work: Callable[[], object]) -> int:
    count = 0

    def trace(*_event: Any) -> Any:
        nonlocal count
        count += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return count


def work_of_converting(root: Path, files: dict[str, str], version: int | None) -> int:
    image = Image(root)
    for name, text in files.items():
        image.write(f"/etc/containerd/{name}", text)
    reading = Reading.from_result(node.read(image.host, ["containerd"], []))

    def convert() -> None:
        conversion = Conversion(reading)
        conversion.prepare_for("2.3.4", version)
        conversion.set_driver("systemd")
        assert [edit.diff() for edit in conversion.edits()]

    # Once without counting, for the imports and the caches.
    convert()
    return lines_run(convert)


@pytest.mark.parametrize("version", [None, 4])
@pytest.mark.parametrize("load", LOADS)
def test_a_conversion(tmp_path: Path, load: str, version: int | None) -> None:
    small, large = (work_of_converting(tmp_path / str(count), LOADS[load](count), version) for count in (SMALL, LARGE))
    assert large / small < MOST_GROWTH


def test_finding_the_line_of_a_key_that_is_defined_twice() -> None:
    def work(count: int) -> int:
        def read() -> None:
            with pytest.raises(Refusal, match=f"line {count + 1}: not valid TOML"):
                Document("file", each("key@ = 1\n", count) + "key0 = 2\n")

        read()
        return lines_run(read)

    assert work(LARGE) / work(SMALL) < MOST_GROWTH
