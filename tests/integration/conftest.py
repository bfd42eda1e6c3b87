"""A real control plane on loopback. It has no kubelets, so the tests write what a kubelet would report."""

import functools
import ssl
from pathlib import Path

import pytest

from lab import control_plane, process
from plugins.plugin_utils.api import client
from tests import operators
from tests.images import Image
from tests.integration.cluster import Cluster, repeating
from tests.rolls import Site


@pytest.fixture(scope="session", autouse=True)
def stand_in(tmp_path_factory):
    """A host with a local connection is this image, which has this machine's boot ID and nothing else of it."""
    image, boot_id = Image(tmp_path_factory.mktemp("stand-in")), "/proc/sys/kernel/random/boot_id"
    image.write(boot_id, Path(boot_id).read_text())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STAND_IN_ROOT", str(image.root))
        patch.setenv("ANSIBLE_CALLBACK_PLUGINS", str(Path(__file__).parent / "stand_in"))
        yield


@pytest.fixture(scope="session")
def control_plane_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("control-plane")
    try:
        control_plane.start(folder, "127.0.0.1")
        yield folder
    finally:
        process.stop(folder)


@pytest.fixture(scope="session")
def kubeconfig(control_plane_dir):
    return str(control_plane_dir / "super-admin.conf")


@pytest.fixture(scope="session")
def api(kubeconfig):
    with client.connect(kubeconfig, None, patience=120) as connection:
        yield connection


@pytest.fixture(scope="module")
def operators_resources(api):
    with operators.served(api):
        yield


@pytest.fixture
def cluster(api):
    cluster = Cluster(api)
    yield cluster
    cluster.clear()


@pytest.fixture
def site(cluster, kubeconfig, tmp_path):
    site = Site(cluster, kubeconfig, tmp_path)
    yield site
    site.close()


@pytest.fixture
def on_site(site, control_plane_dir):
    """Starts a playbook on the site's nodes, under the shipped RBAC roles, with their kubelets at work."""
    control_plane.grant_refits_roles(control_plane_dir)
    with repeating(lambda: [node.sync() for node in site.nodes]):
        yield functools.partial(site.play, kubeconfig=str(control_plane_dir / "migrate.conf"))


@pytest.fixture
def strict_defaults(monkeypatch):
    """As from Python 3.13 on."""

    def strict(default=ssl.create_default_context, **options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
