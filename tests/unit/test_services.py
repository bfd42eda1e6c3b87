"""Stopping a node whose runtime is still busy for the kubelet."""

from unittest import mock

import pytest

from plugins.module_utils import services
from plugins.module_utils.errors import RefitError


@pytest.fixture
def runtime(image, monkeypatch):
    runtime = mock.Mock()
    monkeypatch.setattr(image.host, "run", mock.Mock(return_value=""))
    monkeypatch.setattr(services.daemon, "runtime", lambda _host: runtime)
    monkeypatch.setattr(services.daemon, "shims", lambda _host: [])
    return runtime


def test_a_pod_that_ends_between_two_calls_does_not_fail_the_node(image, runtime):
    runtime.remove_all_sandboxes.side_effect = [RefitError("PodSandboxStatus failed"), None]
    assert services.stop(image.host, None, {}, undoing=False, reboot=False) == {"changed": True, "reboot_required": False}
    assert runtime.remove_all_sandboxes.call_count == 2


def test_a_daemon_that_serves_nothing_is_not_waited_for(image, runtime):
    runtime.remove_all_sandboxes.side_effect, runtime.version.return_value = RefitError("no answer"), None
    services.stop(image.host, None, {}, undoing=True, reboot=False)
    assert runtime.remove_all_sandboxes.call_count == 1
