"""Which images serve as the baseline of pulls. The scenario lived_in has the real containerd and registry."""

import json

import pytest

from plugins.module_utils import cri
from plugins.module_utils.containerd import pulls
from plugins.module_utils.errors import RefitError, Refusal

PRIVATE, PUBLIC, OWN = "docker.io/team/app@sha256:1", "docker.io/library/nginx@sha256:2", "harbor.example:5000/base/os@sha256:3"


class Runtime:
    def __init__(self):
        self.logins = {PUBLIC: cri.ANONYMOUS, OWN: cri.Login("", "", "c2VjcmV0")}

    def pulled_images(self):
        return [PRIVATE, PUBLIC, OWN]

    def pull(self, image, login, timeout):
        if self.logins.get(image) != login:
            raise RefitError("denied")


@pytest.fixture
def runtime(lab_node, monkeypatch):
    runtime = Runtime()
    monkeypatch.setattr(pulls.runtimes, "client", lambda _host: runtime)
    lab_node.write("/var/lib/kubelet/config.json", json.dumps({"auths": {"https://harbor.example:5000/v1/": {"auth": "c2VjcmV0"}}}))
    pulls.take(lab_node.host)
    return runtime


def compare(lab_node, is_restore=False, waived=()):
    return pulls.compare(lab_node.host, 0, is_restore, list(waived))


def test_one_image_of_each_registry_has_to_be_pulled_again(lab_node, runtime):
    assert compare(lab_node) == {}
    runtime.logins.clear()
    with pytest.raises(Refusal, match=rf"containerd.pull_failed: .* cannot pull {PUBLIC}, {OWN}, which it could before"):
        compare(lab_node)


def test_a_waived_registry_and_a_restore_fail_nothing(lab_node, runtime):
    del runtime.logins[OWN]
    assert compare(lab_node, waived=["Harbor.*"]) == {}
    assert "its registry may be at fault" in compare(lab_node, is_restore=True)["notes"][0]


def test_where_no_pull_worked_none_is_proven(lab_node, runtime):
    runtime.logins.clear()
    pulls.take(lab_node.host)
    assert compare(lab_node) == {"notes": [pulls.NONE_PROVEN]}
