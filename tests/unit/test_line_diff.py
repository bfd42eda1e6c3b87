import random
import re

import pytest

from plugins.plugin_utils.model.edits import Edit
from tests.toml_loads import each
from tests.unit.test_toml_growth import MOST_GROWTH, lines_run


def diff_of(old, new):
    return Edit("/a", "\n".join(old).encode(), "\n".join(new).encode()).diff()


def patched(old, diff):
    lines = list(old)
    for start, body in reversed(re.findall(r"(?m)^@@ -(\d+).*\n((?:[-+].*\n)+)", diff)):
        removed, added = (re.findall(rf"(?m)^[{sign}](.*)", body) for sign in "-+")
        first = int(start) - 1 if removed else int(start)
        assert lines[first : first + len(removed)] == removed
        lines[first : first + len(removed)] = added
    return lines


@pytest.mark.parametrize("length", [0, 3, 30, 400])
@pytest.mark.parametrize("kinds", [2, 10, 1000])
def test_a_diff_turns_the_old_lines_into_the_new(length: int, kinds: int) -> None:
    chance = random.Random(length + kinds)

    def lines(count: int) -> list[str]:
        return [chance.choice(["common", str(chance.randrange(kinds))]) for _line in range(count)]

    for _round in range(60):
        old = lines(length)
        new = list(old)
        for _edit in range(chance.randrange(length // 4 + 3)):
            start, source = chance.randint(0, len(new)), chance.randint(0, length)
            new[start : start + chance.randrange(4)] = chance.choice([lines(chance.randrange(4)), old[source : source + 5]])
        assert patched(old, diff_of(old, new)) == new


@pytest.mark.parametrize("seed", range(20))
def test_a_diff_shows_no_line_that_stays(seed):
    old = [str(number) for number in range(600)]
    edited = set(random.Random(seed).sample(old, 10 * seed + 1))
    diff = diff_of(old, [f"new {line}" if line in edited else line for line in old])
    assert set(re.findall(r"(?m)^-(\d+)$", diff)) == edited


def test_many_edits_take_work_in_proportion() -> None:
    def work(count: int) -> int:
        return lines_run(Edit("/a", each("# @\nold\n", count).encode(), each("# @\nnew\n", count).encode()).diff)

    assert work(800) / work(200) < MOST_GROWTH
