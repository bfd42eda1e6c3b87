"""A diff is difflib's own, since a plan's fingerprint hashes it."""

import difflib
import random

import pytest

from plugins.plugin_utils.model.edits import Edit
from tests.toml_loads import each
from tests.unit.test_toml_growth import MOST_GROWTH, lines_run


@pytest.mark.parametrize("length", [0, 3, 30, 400])
@pytest.mark.parametrize("kinds", [2, 10, 1000])
def test_it_equals_difflibs(length: int, kinds: int) -> None:
    """From 200 lines on, difflib sets common lines aside."""
    chance = random.Random(length + kinds)

    def lines(count: int) -> list[str]:
        return [chance.choice(["common", str(chance.randrange(kinds))]) for _line in range(count)]

    for _round in range(60):
        old = lines(length)
        new = list(old)
        for _edit in range(chance.randrange(length // 4 + 3)):
            start, source = chance.randint(0, len(new)), chance.randint(0, length)
            new[start : start + chance.randrange(4)] = chance.choice([lines(chance.randrange(4)), old[source : source + 5]])
        expected = "".join(f"{line}\n" for line in difflib.unified_diff(old, new, "/a", "/a", n=0, lineterm=""))
        assert Edit("/a", "\n".join(old).encode(), "\n".join(new).encode()).diff() == expected


def test_many_edits_take_work_in_proportion() -> None:
    def work(count: int) -> int:
        return lines_run(Edit("/a", each("# @\nold\n", count).encode(), each("# @\nnew\n", count).encode()).diff)

    assert work(800) / work(200) < MOST_GROWTH
