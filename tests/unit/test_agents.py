"""Files that a configuration agent would put back."""

import json

import jsonschema
import pytest

from plugins.plugin_utils.model.edits import Edit
from plugins.plugin_utils.model.releases import DATA
from plugins.plugin_utils.report import html, markdown
from tests import snapshots
from tests.images import CASES, KUBELET_CONFIG, Image
from tests.leaks import leaks, with_passwords
from tests.snapshots import found, ids, report_of, run
from tests.static_pods import MANIFEST, Node, mounting, secret

TOML, KUBELET, GRUB = "/etc/containerd/config.toml", "/var/lib/kubelet/config.yaml", "/etc/default/grub"
CACHE = "/opt/puppetlabs/puppet/cache"
CRI = 'plugins."io.containerd.grpc.v1.cri"'
OWNED = ("file.owned", "file.may_be_owned")


def enable(image, unit, text=None):
    if text:
        image.write(f"/usr/lib/systemd/system/{unit}", text)
    link = image / f"/etc/systemd/system/multi-user.target.wants/{unit}"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"/usr/lib/systemd/system/{unit}")


def with_puppet(image, *resources):
    enable(image, "puppet.service", "[Service]\nExecStart=/opt/puppetlabs/bin/puppet agent --no-daemonize\n")
    catalog = [{"type": kind, "title": title, "parameters": parameters} for kind, title, parameters in resources]
    image.write(f"{CACHE}/client_data/catalog/a.json", json.dumps({"resources": catalog}))
    return image


def with_salt(image):
    enable(image, "salt-minion.service", "[Service]\nExecStart=/usr/bin/salt-minion\n")
    return image


def blocked(image, **variables):
    """By file, the ID of its finding."""
    findings = [item for item in run(snapshots.of_two_nodes(image), **variables).findings if item.id in OWNED and item.subject == "a"]
    return {next(word for word in item.evidence.split() if word.startswith("/")).rstrip(","): item.id for item in findings}


def finished(report):
    return {file["path"]: file for file in report["finished_files"]}


def test_the_case_blocks_until_it_is_waived_and_the_report_has_its_file(tmp_path):
    image = Image(tmp_path / "root", CASES / "sites/config-owned/root")
    assert blocked(image) == {}
    enable(image, "puppet.service")
    assert blocked(image) == {TOML: "file.owned"}
    snapshot = snapshots.of_two_nodes(image)
    assert run(snapshot).nodes["a"]["containerd"] == "blocked"
    report = report_of(snapshot, migrations="containerd", waivers={"file.owned": "changed in Puppet"})
    assert report["nodes"]["a"] == {"containerd": "ready"}
    (file,) = report["finished_files"]
    assert (file["path"], file["nodes"], file["agents"], file["is_whole"]) == (TOML, ["a", "b"], ["Puppet"], True)
    assert "config_path" in file["text"] and "SystemdCgroup = true" in file["text"] and "cache.example" not in file["text"]
    assert all("SystemdCgroup = true" in text for text in (html.render(report), markdown.render(report)))
    jsonschema.validate(report, json.loads((DATA / "schemas/report.schema.json").read_text()))


def test_a_node_without_an_agent_has_no_finding_and_no_texts(snapshot):
    assert not set(ids(run(snapshot))) & set(OWNED)
    assert (snapshot["hosts"]["host-a"]["owned_files"], report_of(snapshot)["finished_files"]) == ([], [])


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        (("File", "/etc/motd", {"content": "x"}), {}),
        (("File", "/etc/containerd", {"ensure": "directory"}), {}),
        (("File", TOML, {"mode": "0600"}), {}),
        (("File", TOML, {"content": "x", "replace": False}), {}),
        (("File", TOML, {"content": "x", "noop": True}), {}),
        (("File", "the config", {"path": TOML, "source": "puppet:///x"}), {TOML: "file.owned"}),
        (("File", "/etc/containerd/", {"recurse": True, "source": "puppet:///x"}), {TOML: "file.owned"}),
        (("Kernel_parameter", "quiet", {}), {GRUB: "file.owned"}),
        (("File_line", "driver", {"path": KUBELET}), {KUBELET: "file.may_be_owned"}),
        (("Augeas", "grub", {"changes": [f"set /files{GRUB}/GRUB_TIMEOUT 0"]}), {GRUB: "file.may_be_owned"}),
        (("Exec", "default", {"command": f"containerd config default >{TOML}"}), {TOML: "file.may_be_owned"}),
    ],
)
def test_puppets_catalog_tells_which_files_it_puts_back(lab_node, resource, expected):
    assert blocked(with_puppet(lab_node, resource), migrations="cgroup") == expected


def test_a_folder_that_is_purged_would_lose_refits_new_file(lab_node):
    with_puppet(lab_node, ("File", "/etc/systemd/system/containerd.service.d", {"recurse": True, "purge": True}))
    assert list(blocked(lab_node, migrations="containerd").values()) == ["file.owned"]
    assert blocked(lab_node, migrations="cgroup") == {}


@pytest.mark.parametrize(
    ("path", "text", "is_blocked"),
    [
        ("state/resources.txt", "file[/etc/motd]\nservice[kubelet]\n", False),
        ("state/resources.txt", "file[/etc/containerd]\n", True),
        ("state/resources.txt", "file[/etc/motd]\nfile_line[driver]\n", True),
        ("state/resources.txt", "", True),
        ("client_data/catalog/a.json", "{", True),
        ("client_data/catalog/a.json", '{"resources": [1]}', True),
    ],
)
def test_what_puppet_has_not_told_is_not_fine(lab_node, path, text, is_blocked):
    enable(lab_node, "puppet.service", "[Service]\nExecStart=/usr/bin/puppet agent\n")
    lab_node.write(f"{CACHE}/{path}", text)
    assert blocked(lab_node).get(TOML) == ("file.may_be_owned" if is_blocked else None)


@pytest.mark.parametrize(
    ("path", "text", "agent"),
    [
        ("/etc/cron.d/pull", "*/15 * * * * root ansible-pull -U https://git.example/x\n", "ansible-pull"),
        ("/var/spool/cron/crontabs/root", "@reboot /usr/local/bin/converge\n", "Chef"),
        ("/etc/cron.hourly/salt", "#!/bin/sh\nsalt-call --local \\\n state.apply\n", "Salt"),
        ("/var/spool/cron/root", "0 * * * * /opt/puppetlabs/bin/puppet agent --onetime\n", "Puppet"),
        ("/etc/cron.d/pull", "# */15 * * * * root ansible-pull -U https://git.example/x\n", None),
        ("/etc/cron.d/pull.dpkg-old", "*/15 * * * * root ansible-pull\n", None),
        ("/etc/cron.d/report", "0 * * * * root puppet agent --onetime --noop\n", None),
        ("/etc/cron.daily/logs", "#!/bin/sh\ngzip /var/log/ansible-pull.log\n", None),
        ("/usr/lib/systemd/system/chef-client.service", "[Service]\nExecStart=/usr/bin/chef-client\n", None),
    ],
)
def test_an_agent_counts_only_if_something_runs_it(lab_node, path, text, agent):
    lab_node.write("/usr/local/bin/converge", "#!/bin/bash\nexec /opt/cinc/bin/cinc-client --once\n")
    lab_node.write(path, text)
    report = report_of(snapshots.of_two_nodes(lab_node))
    assert {name for file in report["finished_files"] for name in file["agents"]} == ({agent} if agent else set())
    assert all(path in item["evidence"] for item in found(report, "file.may_be_owned"))


def test_a_timer_runs_its_service_unless_it_is_masked(lab_node):
    lab_node.write("/etc/systemd/system/pull@.service", "[Service]\nExecStart=/usr/bin/ansible-pull -U x %i.yml\n")
    enable(lab_node, "site.timer", "[Timer]\nUnit=pull@node.service\n")
    assert blocked(lab_node)[TOML] == "file.may_be_owned"
    (lab_node / "/etc/systemd/system/site.timer").symlink_to("/dev/null")
    assert blocked(lab_node) == {}


def test_nodeup_always_writes_containerds_config(lab_node):
    enable(lab_node, "kops-configuration.service", "[Service]\nExecStart=/opt/kops/bin/nodeup --conf=/opt/kops/conf/kube_env.yaml\n")
    assert blocked(lab_node)[TOML] == "file.owned"


def test_neither_a_migration_that_is_done_nor_a_rollback_is_blocked(lab_node):
    snapshot = snapshots.put(snapshots.of_two_nodes(with_salt(lab_node)), snapshots.MIGRATED)
    for action in ("migrate", "rollback"):
        assert not [item for item in run(snapshot, action).findings if item.id in OWNED and item.subject == "a"]


def test_a_manifest_is_owned_when_it_is_converted_or_refreshed(tmp_path):
    node = with_puppet(Node(tmp_path / "root"), ("File", MANIFEST, {"content": "x"}))
    assert node.put(mounting({"secret": {"secretName": "s"}}), secret(key="old")).state() == "blocked"
    node.convert()
    assert node.state() == "done"
    node.objects = [secret(key="new")]
    assert (node.state(), node.state("file.owned")) == ("blocked", "ready")


def test_a_file_that_two_migrations_edit_has_both_edits(lab_node):
    lab_node.write(KUBELET, KUBELET_CONFIG + "featureGates: {PreventStaticPodAPIReferences: false}\n")
    lab_node.write(TOML, f'version = 2\n[{CRI}.registry.mirrors."docker.io"]\nendpoint = ["https://cache.example"]\n')
    files = finished(report_of(snapshots.of_two_nodes(with_salt(lab_node))))
    assert "config_path" in files[TOML]["text"] and "SystemdCgroup = true" in files[TOML]["text"]
    assert "cgroupDriver: systemd" in files[KUBELET]["text"] and "Prevent" not in files[KUBELET]["text"]


def test_no_secret_reaches_the_snapshot_or_a_report(lab_node):
    marker = "marker-7c1e"
    with_puppet(lab_node, ("Exec", f"join --with {marker}", {}), ("File", "/etc/other", {"content": marker}))
    with_salt(lab_node).write("/etc/cron.d/pull", f"0 * * * * root ansible-pull -e word={marker}\n")
    lab_node.write(
        TOML,
        f'version = 2\n[{CRI}.registry.configs."r.example".auth]\nusername = "me"\npassword = "{marker}"\n# auth = "{marker}"\n'
        f'[{CRI}.registry.headers]\nX-Own = ["{marker}"]\n[plugins.other]\napi_token = "{marker}"\nurl = "https://me:{marker}@r.example"\n',
    )
    lab_node.write(KUBELET, f"{KUBELET_CONFIG}staticPodURLHeader:\n  X-Own: [{marker}]\n  # Authorization: Bearer {marker}\n")
    lab_node.write(GRUB, lab_node.host.text(GRUB) + f'GRUB_CMDLINE_LINUX_DEFAULT="{with_passwords(marker.encode())}"\n')
    lab_node.write("/etc/default/kubelet", f'KUBELET_EXTRA_ARGS="--cgroup-driver=cgroupfs --own={marker}"\n')
    manifest = "/etc/kubernetes/manifests/agent.yaml"
    lab_node.write(manifest, lab_node.host.text(manifest).replace("sleep 2147483647", f"login {marker}"))
    snapshot = snapshots.of_two_nodes(lab_node)
    report = report_of(snapshot)
    whole = {path: file["is_whole"] for path, file in finished(report).items()}
    assert whole == {TOML: True, KUBELET: True, GRUB: True, "/etc/default/kubelet": False, manifest: False}
    assert not leaks(json.dumps([snapshot["hosts"]["host-a"]["owned_files"], report["finished_files"]]), marker.encode())


@pytest.mark.parametrize(
    ("text", "hidden"),
    [("token: |\n  hunter2\n", ()), ('secret = """\nhunter2"""\n', ()), ("header: hunter\n  two\n", ("hunter two",))],
)
def test_a_file_whose_secret_spans_lines_is_not_given(text, hidden):
    assert Edit("/file", b"", text.encode(), hidden=hidden).finished() is None


def test_a_fleets_alike_files_stand_once(lab_node):
    report = report_of(snapshots.fleet_of(snapshots.of_two_nodes(with_salt(lab_node)), 50))
    assert len(report["finished_files"]) == len(finished(report)) and len(finished(report)[TOML]["nodes"]) == 40
