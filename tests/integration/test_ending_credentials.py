"""Credentials that end and cannot be renewed."""

import json
import math
import time
from pathlib import Path

import pytest
import yaml

from lab import control_plane
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import client
from tests import tokens
from tests.rolls import Killed

# What a node that restarts is assumed to take, and to need with a restore and the end of the run.
ASSUMED = 540
NEEDED = 2 * ASSUMED + 60


def end_of(kubeconfig):
    with client.connect(str(kubeconfig), None, patience=10) as api:
        api.get("/api/v1/namespaces/kube-system")
        return api.connection.end


def test_a_token_and_a_certificate_say_when_they_end_and_a_tokens_file_is_renewed(control_plane_dir, kubeconfig, tmp_path):
    control_plane.grant_refits_roles(control_plane_dir)
    short = tokens.ending_in(100, control_plane_dir)
    assert end_of(short) == int(short.stem.removeprefix("ending-"))
    assert end_of(kubeconfig) == pytest.approx(Path(kubeconfig).stat().st_mtime + 365 * 86400, abs=3600)

    config = yaml.safe_load(short.read_text())
    (tmp_path / "token").write_text(config["users"][0]["user"].pop("token"))
    config["users"][0]["user"]["tokenFile"] = "token"
    (tmp_path / "config").write_text(json.dumps(config))
    assert end_of(tmp_path / "config") == math.inf


@pytest.fixture
def end_in(site, monkeypatch):
    def set_end(seconds):
        end = time.time() + seconds
        monkeypatch.setattr(type(site.api.connection), "end", property(lambda _connection: end))

    return set_end


def test_a_roll_that_could_start_no_node_is_refused_and_an_assessment_warns(site, end_in):
    end_in(NEEDED - 60)
    with pytest.raises(RefitError, match=r"cluster\.credentials_end"):
        site.roll(migrations="containerd")
    findings = site.roll("assess", migrations="containerd").report["findings"]
    assert [item["severity"] for item in findings if item["id"] == "cluster.credentials_end"] == ["warning"]
    assert (site.record, site.lock_holder) == ({}, None)


def test_a_node_whose_hook_has_used_up_the_time_is_not_cordoned(site, end_in):
    end_in(NEEDED + 600)
    roll = site.roll(migrations="containerd", hooks={"before_drain": lambda: end_in(300)})
    assert (roll.outcome["outcome"], site.record, site.lock_holder) == ("stopped", {}, None)


def test_a_slow_drain_is_given_up_while_the_node_can_be_uncordoned(site, end_in):
    site.add_workload()
    roll = site.roll(migrations="containerd", faults={"Drain": lambda: end_in(ASSUMED)})
    assert (roll.ended_in, site.is_cordoned, site.lock_holder) == ("untouched", False, None)
    assert "cannot be renewed" in roll.state.failure.cause


def test_an_unfinished_node_is_finished_all_the_same(site, end_in):
    assert site.roll(migrations="containerd", faults={"Install containerd": Killed()}).is_killed
    end_in(120)
    site.roll(migrations="containerd").completes()
    assert not site.is_cordoned
