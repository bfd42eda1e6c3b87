"""One node goes through 1.7 by tarballs, with mirrors to convert. The other upgrades by package."""

import hashlib
import re
import shutil
import subprocess

import pytest

from lab import cluster, registry, releases
from lab.binaries import newer_runc
from lab.demo import observe
from lab.layout import state_dir
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

BY_TARBALL, BY_PACKAGE = MACHINES
CONFIG = "/etc/containerd/config.toml"
REGISTRY = 'plugins."io.containerd.grpc.v1.cri".registry'
MIRRORS = f"""
[{REGISTRY}.mirrors."hub.example"]
  endpoint = ["https://{registry.HOST}/v2/cache"]
[{REGISTRY}.configs."{registry.HOST}"]
  tls.ca_file = "/etc/containerd/ca.pem"
  auth = {{ username = "{registry.USER}", password = "{registry.PASSWORD}" }}
"""
LIMITS = "echo $(ulimit -Sn) $(ulimit -Hn)"
SHIMS = "for pid in $(pgrep containerd); do readlink /proc/$pid/exe; done | sort -u"
# Takes dpkg's lock at the worst moment, once the kubelet has stopped, and notes what is installed when it lets go.
HOLDER = """
import fcntl, os, sys, time
while os.path.exists(f"/proc/{sys.argv[1]}"):
    time.sleep(0.05)
with open("/var/lib/dpkg/lock-frontend", "w") as lock:
    fcntl.lockf(lock, fcntl.LOCK_EX)
    time.sleep(45)
    os.system("/usr/bin/containerd --version >/run/under-the-lock")
"""


@pytest.fixture(scope="module")
def targets():
    """A folder as an air-gapped site would fill it."""
    folder = state_dir() / "artifacts"
    folder.mkdir(exist_ok=True)
    for tarball in (releases.tarball_1_7(), releases.tarball_2()):
        releases.with_checksum(folder / shutil.copy(tarball, folder))
    shutil.copy(newer_runc(), folder / "runc.amd64")
    (folder / "runc.sha256sum").write_text(f"{hashlib.sha256((folder / 'runc.amd64').read_bytes()).hexdigest()}  runc.amd64\n")
    version = releases.version_of(releases.tarball_2())
    # This runc is older than the one that 2.3 is tested with, and 1.7 to 2.3 needs no waiver.
    if version >= "2.3":
        (folder / "runc.amd64").unlink()
        return {"artifact_dir": str(folder), "waivers": {}}
    return {"artifact_dir": str(folder)}


def pull(name):
    registry.push(f"cache/{name}")
    return nodes.run_pod(BY_TARBALL, name, f"read name </name; echo $name; {LIMITS}", f"hub.example/{name}:1").splitlines()


def test_1_6_pulls_through_the_mirror():
    # From here on, only the mirror's own setting makes the node trust the registry.
    cluster.ssh(BY_TARBALL, f"mv {registry.TRUSTED_ON_NODES} /etc/containerd/ca.pem")
    # Without the unit's limit, a newer runc would lower the soft limit to 1024.
    script = f"cat >>{CONFIG}; sed -i /LimitNOFILE/d /lib/systemd/system/containerd.service; systemctl daemon-reload; systemctl restart containerd"
    cluster.ssh(BY_TARBALL, script, stdin=MIRRORS)
    # Upstream's runc is static. The lab's needs a newer library than Debian 12 has.
    cluster.copy_to(BY_TARBALL, newer_runc().parents[1] / "lib/libseccomp.so.2", "/usr/local/lib/libseccomp.so.2")
    cluster.ssh(BY_TARBALL, "ldconfig")
    cluster.kubectl(
        "delete", "pods", "--all-namespaces", "--selector=k8s-app=kube-proxy", f"--field-selector=spec.nodeName={BY_TARBALL.node}"
    )
    name, limits = pull("before")
    assert name == "cache/before"
    nodes.remember("limits", limits)
    nodes.remember("files", nodes.files(BY_TARBALL))


def test_a_setting_that_would_be_lost_stops_staging(targets):
    cluster.ssh(
        BY_TARBALL, f"cp -p {CONFIG} /root/; cat >>{CONFIG}", stdin='[plugins."io.containerd.cri.v1.images"]\nsnapshotter = "native"\n'
    )
    try:
        run = Run("refit.k8s.stage", "--limit", BY_TARBALL.host, migrations="containerd", **targets).fails()
    finally:
        cluster.ssh(BY_TARBALL, f"cp -p /root/config.toml {CONFIG}")
    assert 'containerd.snapshotter was "overlayfs" and would be "native"' in run.report["run"]["nodes"][BY_TARBALL.node]["cause"]


def test_the_config_is_unproven_until_it_is_staged(targets):
    arguments, unproven = ("--limit", BY_TARBALL.host), ("containerd.unproven", BY_TARBALL.node)
    assert unproven in Run("refit.k8s.assess", *arguments, **targets).succeeds().findings("warning")
    assert unproven not in Run("refit.k8s.stage", *arguments, migrations="containerd", **targets).succeeds().findings("warning")
    assert unproven not in Run("refit.k8s.assess", *arguments, **targets).succeeds().findings("warning")
    assert observe(BY_TARBALL)["containerd"] == "1.6.20"


def test_the_role_goes_through_1_7_in_one_drain(targets, tmp_path):
    run = Run(nodes.role_play(tmp_path, "containerd_v2"), "--limit", BY_TARBALL.host, "--diff", "-vvvv", **targets).succeeds()
    log = cluster.ssh(BY_TARBALL, "journalctl --unit containerd --output cat --grep 'starting containerd'")
    assert re.findall(r'version="?v?(\d+\.\d+\.\d+)', log)[-3:] == [
        "1.6.20",
        releases.version_of(releases.tarball_1_7()),
        nodes.migrated()["containerd"],
    ]
    assert (run.output.count(": Drain]"), nodes.boots(BY_TARBALL), nodes.is_in_service(BY_TARBALL)) == (1, 1, True)
    assert cluster.ssh(BY_TARBALL, SHIMS).split() == ["/usr/local/bin/containerd", "/usr/local/bin/containerd-shim-runc-v2"]
    assert "notes" not in run.report["run"]["nodes"][BY_TARBALL.node], "the pull through the mirror is proven"
    assert registry.PASSWORD not in run.output + "".join(path.read_text() for path in run.report_dir.rglob("*") if path.is_file())
    assert nodes.host_of(BY_TARBALL).file("/usr/local/bin/runc").exists == ("waivers" not in targets)


def test_2x_pulls_through_the_converted_mirror_and_keeps_the_limit():
    assert "mirrors" not in cluster.ssh(BY_TARBALL, f"cat {CONFIG}")
    assert pull("after") == ["cache/after", nodes.recall("limits")]


def test_the_tarball_is_rolled_back_with_no_new_shim_left():
    Run("refit.k8s.rollback", "--limit", BY_TARBALL.host, artifact_dir=None).succeeds()
    assert nodes.files(BY_TARBALL) == nodes.recall("files")
    assert cluster.ssh(BY_TARBALL, SHIMS).split() == ["/usr/bin/containerd", "/usr/bin/containerd-shim-runc-v2"]


def test_a_package_upgrade_waits_out_a_held_lock_and_is_rolled_back(tmp_path):
    packages = [releases.package(suite, "containerd") for suite in ("bookworm", "forky")]
    index = ""
    for package in packages:
        cluster.copy_to(BY_PACKAGE, package, f"/srv/repository/{package.name}")
        fields = subprocess.run(["dpkg-deb", "--field", package], capture_output=True, text=True, check=True).stdout
        index += f"{fields}Filename: ./{package.name}\nSize: {package.stat().st_size}\nSHA256: {hashlib.sha256(package.read_bytes()).hexdigest()}\n\n"
    script = (
        "cat >/srv/repository/Packages; echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list; apt-mark hold containerd"
    )
    cluster.ssh(BY_PACKAGE, script, stdin=index)
    state = "dpkg-query --show --showformat '${Version} ${db:Status-Abbrev}' containerd"
    files, before, limits = nodes.files(BY_PACKAGE), cluster.ssh(BY_PACKAGE, state), nodes.run_pod(BY_PACKAGE, "limits-before", LIMITS)

    version = releases.version_of(packages[1])
    options = {"containerd_source": "package", "containerd_version": version, "containerd_config_version": 3, "artifact_dir": None}
    hold = "cat >/run/holder.py; systemd-run python3 /run/holder.py $(systemctl show --value --property=MainPID kubelet)"
    cluster.ssh(BY_PACKAGE, hold, stdin=HOLDER)
    Run(nodes.role_play(tmp_path, "containerd_v2"), "--limit", BY_PACKAGE.host, **options).succeeds()
    assert "1.6.20" in cluster.ssh(BY_PACKAGE, "cat /run/under-the-lock")
    assert observe(BY_PACKAGE)["containerd"] == version
    assert re.fullmatch(rf"{version}\S+ hi ", cluster.ssh(BY_PACKAGE, state))
    assert cluster.ssh(BY_PACKAGE, "journalctl --unit containerd --output cat --grep 'starting containerd'").count(version) == 1
    assert (
        cluster.ssh(BY_PACKAGE, f"grep -e ^version -e 32768 {CONFIG}")
        == "version = 3\n  max_container_log_line_size = 32768  # for the agent's long lines\n"
    )
    assert nodes.run_pod(BY_PACKAGE, "limits-after", LIMITS) == limits

    cluster.ssh(BY_PACKAGE, "rm -r /srv/repository")
    Run("refit.k8s.rollback", "--limit", BY_PACKAGE.host, artifact_dir=None).succeeds()
    assert (observe(BY_PACKAGE)["containerd"], cluster.ssh(BY_PACKAGE, state)) == ("1.6.20", before)
    assert nodes.files(BY_PACKAGE) == files
