"""The reading of the Nodes that a window's tasks share."""

import time
from unittest import mock

import pytest

from plugins.plugin_utils.roll import availability
from plugins.plugin_utils.roll.run import Run
from tests.snapshots import settings_of


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 100.0)
    return Run(tmp_path, "id", "holder", "migrate", settings_of(), [], 5)


def api_with(**statuses):
    return mock.Mock(rows=mock.Mock(return_value=[{"Name": name, "Status": status} for name, status in statuses.items()]))


def test_only_a_node_that_has_finished_since_the_reading_counts_as_back(run):
    api = api_with(well="Ready", earlier="NotReady", since="Ready,SchedulingDisabled", out="Ready,SchedulingDisabled")
    assert set(availability.now(run, api, 1)) == {"earlier", "since", "out"}
    assert availability.recent(run, ["earlier", "since"]) == {
        "earlier": {"ready": False, "cordoned": False},
        "out": {"ready": True, "cordoned": True},
    }


def test_a_recent_reading_never_answers_for_now(run):
    availability.now(run, api_with(one="Ready"), 0)
    assert availability.recent(run, []) == {}
    assert set(availability.now(run, api_with(one="NotReady"), 0)) == set(availability.recent(run, [])) == {"one"}


def test_a_missing_or_old_reading_is_no_answer(run):
    assert availability.recent(run, []) is None
    availability.now(run, api_with(one="Ready"), 0)
    with mock.patch.object(time, "monotonic", return_value=time.monotonic() + 60):
        assert availability.recent(run, []) is None
