"""Each migration on each distribution and runtime, on files."""

import json
import subprocess
from unittest import mock

import pytest
import tomllib
import yaml

from plugins.module_utils import cri, etcd, etcd_members, grpc, pod_network, restore, services
from plugins.module_utils.containerd import daemon, next_start, pulls, unit
from plugins.module_utils.distributions import distributions, rancher_config
from plugins.module_utils.errors import RefitError, Refusal
from plugins.module_utils.probes import kubelet
from plugins.module_utils.probes.next_boot import NextBoot
from plugins.module_utils.proxy import own_installation, status
from plugins.module_utils.reboot import switches
from plugins.module_utils.runtimes import runtimes
from plugins.module_utils.units import Service
from plugins.plugin_utils.api import health, probe
from plugins.plugin_utils.migrations import runtime_driver
from plugins.plugin_utils.migrations.cgroup import boot, kubelet_edits
from plugins.plugin_utils.migrations.kube_proxy import host_files
from plugins.plugin_utils.migrations.static_pods import gate
from plugins.plugin_utils.plan import node_facts
from tests import fake_cri
from tests.distributions import LAYOUTS, SNAP, TOKEN, service, snapshot_of
from tests.snapshots import found, ids, of_two_nodes, report_of, run

RANCHERS = ["k3s", "rke2"]
ON_V2 = {"host.system.cgroup_mode": "v2"}
HEALTHY = {"voters": 3, "other_voters": 2, "is_leader": False, "unhealthy": [], "errors": []}
K3S_CONFIG = "/etc/rancher/k3s/config.yaml"
K3S_ETC = "/var/lib/rancher/k3s/agent/etc"


@pytest.fixture
def node(tmp_path):
    return lambda name, **more: LAYOUTS[name](tmp_path / name, **more)


def assess(image, migration, changes=None, **variables):
    return run(snapshot_of(image, changes), migrations=migration, **variables)


def evidence(result, finding_id):
    return " ".join(item.evidence for item in result.findings if item.id == finding_id)


def cgroup_edits(image):
    reading = image.read()
    return runtime_driver.to_systemd(reading) + kubelet_edits.for_v2(reading) + boot.edits(reading)


def is_running(image, name):
    image.write(f"/run/systemd/units/invocation:{name}.service", "")


@pytest.mark.parametrize("enabled", [["rke2-server"], ["rke2-server", "rke2-agent"], []])
def test_a_server_that_could_be_started_again_as_an_agent_is_blocked(node, enabled):
    image = node("rke2", role="server")
    wants = image / "/etc/systemd/system/multi-user.target.wants"
    (wants / "rke2-server.service").unlink()
    for name in enabled:
        (wants / f"{name}.service").symlink_to(f"/usr/local/lib/systemd/system/{name}.service")
    is_running(image, "rke2-server")
    assert ("node.unit_ambiguous" in ids(assess(image, "kube_proxy"))) is (enabled != ["rke2-server"])


def test_a_leftover_unit_of_k3s_does_not_hide_a_running_kubelet(lab_node):
    service(lab_node, "k3s-agent", "/usr/local/bin/k3s agent")
    is_running(lab_node, "kubelet")
    result = run(of_two_nodes(lab_node), migrations="containerd")
    assert (result.nodes["a"], ids(result)) == ({"containerd": "blocked"}, ["node.unit_ambiguous"])


def undo(image, migration):
    restore.restore(image.host, [migration], None, check_mode=False)


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("k3s", ["k3s-agent"]),
        ("rke2", ["rke2-agent"]),
        ("k0s", ["k0sworker"]),
        ("microk8s", ["snap.microk8s.daemon-kubelite", "snap.microk8s.daemon-containerd"]),
        ("cri-o", ["kubelet", "crio"]),
        ("docker", ["kubelet", "docker", "cri-docker"]),
    ],
)
def test_its_own_units_are_stopped_started_and_needed_at_boot(node, monkeypatch, name, units):
    image = node(name)
    assert NextBoot(image.host).needed == [f"{item}.service" for item in units]
    monkeypatch.setattr(image.host, "run", commands := mock.Mock(return_value=""))
    monkeypatch.setattr(runtimes, "client", lambda _host: mock.Mock(version=lambda: "1.7.24"))
    services.stop_kubelet(image.host)
    services.start(image.host, 1)
    made = [call.args[1:] for call in commands.call_args_list if call.args[1] in ("stop", "restart", "start")]
    assert made == [("stop", units[0]), *(("restart", item) for item in units[1:] or units), ("start", units[0])]


@pytest.mark.parametrize("name", LAYOUTS)
def test_no_secret_is_in_a_snapshot_or_a_report(node, name):
    snapshot = snapshot_of(node(name))
    assert "hunter2" not in json.dumps([snapshot, report_of(snapshot)])


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_upgrade_findings_are_those_of_a_plain_node(node, snapshot, name):
    def of_the_upgrade(taken):
        items = report_of(taken, target_kubernetes="1.37")["findings"]
        return {(item["id"], item["severity"]) for item in items if item["id"].startswith("upgrade.") and item["subject"] == "a"}

    wanted = {item for item in of_the_upgrade(snapshot) if item[0] != "upgrade.containerd_1" or name not in ("cri-o", "docker")}
    assert {"upgrade.cgroup_v1", "upgrade.ipvs", "upgrade.static_pod_references"} <= {item[0] for item in wanted}
    assert of_the_upgrade(snapshot_of(node(name))) == wanted


@pytest.mark.parametrize(
    ("name", "text"), [("rke2", "only on an imitation"), ("k3s", "imitation"), ("k0s", "files"), ("microk8s", "files")]
)
def test_assess_says_what_refit_has_been_tried_on(node, snapshot, name, text):
    assert [text in item["evidence"] for item in found(report_of(snapshot_of(node(name))), "node.distribution_untried")] == [True]
    assert not found(report_of(snapshot), "node.distribution_untried")


def test_a_k3s_node_that_needs_nothing_is_not_blocked(node):
    image = node("k3s", role="server")
    image.write(K3S_CONFIG, "")
    (image / "/var/lib/rancher/k3s/agent/pod-manifests/agent.yaml").unlink()
    changes = {"host.containerd.running.version": "2.1.4", "host.proxy.mode": "iptables", "host.proxy.ipvs_interface": False}
    result = run(snapshot_of(image, {**ON_V2, **changes, "node.control_plane": True}))
    assert result.nodes["a"] == {"cgroup": "done", "containerd": "done", "static_pods": "not_applicable", "kube_proxy": "done"}
    assert (ids(result), result.work) == ([], {})


def test_a_unit_that_is_in_use_decides_among_those_that_are_installed(node, lab_node):
    service(lab_node, "k3s", "/usr/local/bin/k3s server", is_enabled=False)
    service(lab_node, "k3s-backup", "/usr/local/bin/k3s etcd-snapshot save")
    assert distributions.detect(lab_node.host).NAME == "plain"
    image = node("rke2", role="server")
    service(image, "kubelet", "/usr/bin/kubelet")
    assert distributions.detect(image.host).unit == "rke2-server"


@pytest.mark.parametrize("name", ["k3s", "rke2", "k0s", "microk8s"])
def test_on_a_distribution_cgroup_is_only_the_boot_edit(node, name):
    image = node(name)
    before, result = image.tree(), assess(image, "cgroup")
    assert (result.nodes["a"]["cgroup"], result.work["host-a"].is_control_plane) == ("ready", False)
    paths = image.apply(cgroup_edits(image))["paths"]
    assert paths and all(path.startswith("/etc/default/grub") for path in paths)
    assert assess(image, "cgroup", ON_V2).nodes["a"]["cgroup"] == "done"
    undo(image, "cgroup")
    assert image.tree() == before


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (K3S_CONFIG, "kubelet-arg: cgroup-driver=cgroupfs\n"),
        (f"{K3S_ETC}/kubelet.conf.d/50-site.conf", "kind: KubeletConfiguration\ncgroupDriver: cgroupfs\n"),
        (f"{K3S_ETC}/containerd/config.toml", "version = 2\n"),
    ],
)
def test_an_override_of_k3ss_driver_is_refused_by_its_file(node, path, text):
    image = node("k3s")
    image.write(path, text)
    result = assess(image, "cgroup")
    assert ids(result) == ["cgroup.driver_overridden"] and path in evidence(result, "cgroup.driver_overridden")


def test_the_oom_setting_is_the_operators_to_make_on_a_distribution(node):
    image = node("k3s")
    with pytest.raises(Refusal, match="singleProcessOOMKill"):
        kubelet_edits.for_v2(image.read(), single_process_oom_kill=True)
    image.write(f"{K3S_ETC}/kubelet.conf.d/50-site.conf", "singleProcessOOMKill: true\n")
    assert kubelet_edits.for_v2(image.read(), single_process_oom_kill=True) == []


def test_before_1_32_the_kubelet_of_k3s_has_only_flags(node):
    image = node("k3s", data="/srv/k3s", arguments=["--data-dir", "/srv/k3s", "--kubelet-arg", "root-dir=/srv/kubelet"])
    (image / "/srv/k3s/agent/etc/kubelet.conf.d/00-k3s-defaults.conf").unlink()
    facts = node_facts.describe(image.read())["kubelet"]
    assert (facts["cgroup_driver"], facts["static_pod_path"], facts["flag_names"]) == (
        "systemd",
        "/srv/k3s/agent/pod-manifests",
        ["root-dir"],
    )
    assert (kubelet.root_folder(image.host), kubelet.fails_on_swap(image.host)) == ("/srv/kubelet", False)


@pytest.mark.parametrize("name", RANCHERS)
def test_a_servers_member_is_found_by_its_files(node, name):
    image, server = node(name, role="server"), f"/var/lib/rancher/{name}/server"
    assert etcd.probe(image.host) is None
    image.write(f"{server}/db/etcd/member/wal/0.wal", "")
    certificates = [f"{server}/tls/etcd/{file}" for file in ("server-ca.crt", "server-client.crt", "server-client.key")]
    security = dict(zip(("trusted-ca-file", "cert-file", "key-file"), certificates, strict=True))
    config = {
        "advertise-client-urls": "https://192.0.2.7:2379",
        "client-transport-security": security,
        "peer-transport-security": {"cert-file": "/p"},
    }
    image.write(f"{server}/db/etcd/config", yaml.safe_dump(config))
    assert etcd_members.on_this_node(image.host) == ("https://192.0.2.7:2379", *map(image.host.locate, certificates))
    assert etcd.probe(image.host)["errors"]


@pytest.mark.parametrize("name", RANCHERS)
@pytest.mark.parametrize("migration", ["cgroup", "static_pods", "kube_proxy"])
def test_whatever_restarts_a_server_needs_its_quorum(node, name, migration):
    image = node(name, role="server")
    result = assess(image, migration, {"host.etcd": HEALTHY})
    assert ids(result) == [] and result.work["host-a"].needs_quorum and result.work["host-a"].is_control_plane
    assert ids(assess(image, migration, {"host.etcd": {**HEALTHY, "unhealthy": ["b"]}})) == ["etcd.quorum_at_risk"]


def test_members_that_all_give_a_loopback_address_do_not_vouch_for_each_other(monkeypatch):
    """That is how k0s sets them up."""
    members = [{1: number, 2: name, 4: "https://127.0.0.1:2379"} for number, name in enumerate("abc", 1)]
    answers = {"Maintenance/Status": {1: {2: 1}, 4: 1, 7: 9}, "Cluster/MemberList": {2: members}}
    monkeypatch.setattr(etcd.Etcd, "_call", lambda _self, _endpoint, method: grpc.Message(fake_cri.message(answers[method])))
    assert etcd.quorum_risk(etcd.Etcd("https://127.0.0.1:2379", None, None, None).health())


def test_a_k0s_controller_goes_only_while_its_etcd_can_spare_it(node):
    image = node("k0s", role="controller")
    assert ids(assess(image, "cgroup", {"host.etcd": HEALTHY})) == []
    assert ids(assess(image, "cgroup", {"host.etcd": {**HEALTHY, "unhealthy": ["b", "c"]}})) == ["etcd.quorum_at_risk"]


def test_a_microk8s_control_plane_node_goes_only_under_a_waiver(node):
    image = node("microk8s", role="server")
    assert ids(assess(image, "cgroup")) == ["cgroup.quorum_unknown"]
    result = assess(image, "cgroup", waivers={"cgroup.quorum_unknown:a": "checked"})
    assert ids(result) == [] and result.work["host-a"].is_control_plane


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        ("cri-o", None, None),
        ("cri-o", "/etc/sysconfig/crio", 'CRIO_RUNTIME_OPTIONS="--cgroup-manager cgroupfs"\n'),
        ("cri-o", "/etc/sysconfig/crio", "CONTAINER_CGROUP_MANAGER=cgroupfs\n"),
        ("cri-o", "/etc/crio/crio.conf.d/99-last.conf", "crio.runtime.cgroup_manager = 'cgroupfs'\n"),
        ("docker", None, None),
        ("docker", "/etc/docker/daemon.json", ""),
        ("docker", "/etc/docker/daemon.json", '{"exec-opts": ["native.cgroupdriver=cgroupfs"], "debug": true}'),
        ("docker", "/etc/docker/daemon.json", '{"exec-opts": []}'),
        ("docker", "/etc/default/docker", 'DOCKER_OPTS="--exec-opt native.cgroupdriver=cgroupfs"\n'),
    ],
)
def test_another_runtime_gets_the_systemd_driver_where_its_own_is_set(node, name, path, text):
    image = node(name)
    if path:
        image.write(path, text)
    before = image.tree()
    assert assess(image, "cgroup").nodes["a"]["cgroup"] == "ready"
    assert assess(image, "cgroup", ON_V2).nodes["a"]["cgroup"] == "ready"
    (edit,) = runtime_driver.to_systemd(image.read())
    assert edit.path == (path or {"cri-o": "/etc/crio/crio.conf.d/02-site", "docker": "/etc/docker/daemon.json"}[name])
    image.apply(cgroup_edits(image))
    assert runtimes.detect(image.host).driver().name == "systemd"
    assert (cgroup_edits(image), assess(image, "cgroup", ON_V2).nodes["a"]["cgroup"]) == ([], "done")
    undo(image, "cgroup")
    assert image.tree() == before


def test_the_rest_of_a_runtimes_file_stays(node):
    (edit,) = runtime_driver.to_systemd(node("docker").read())
    assert json.loads(edit.after) == {**json.loads(edit.before), "exec-opts": ["native.cgroupdriver=systemd"]}
    (edit,) = runtime_driver.to_systemd(node("cri-o").read())
    assert tomllib.loads(edit.after.decode()) == {"crio": {"runtime": {"conmon_cgroup": "pod", "cgroup_manager": "systemd"}}}
    assert b"# as the kubelet" in edit.after


@pytest.mark.parametrize(
    ("path", "text", "blocker"),
    [
        ("/etc/docker/daemon.json", "[1]", "file.unreadable"),
        ("/etc/default/docker", "DOCKER_OPTS=--exec-opt other=1\n", "file.not_editable"),
        ("/etc/systemd/system/docker.service", "[Service]\nExecStart=/srv/start.sh\n", "node.flags_unknown"),
    ],
)
def test_a_driver_that_cannot_be_edited_blocks(node, path, text, blocker):
    image = node("docker")
    image.write(path, text)
    assert ids(assess(image, "cgroup")) == [blocker]


def test_a_runtime_that_has_gone_back_to_cgroupfs_is_drift(node):
    image = node("cri-o")
    image.apply(cgroup_edits(image))
    image.write("/etc/crio/crio.conf.d/90-back.conf", '[crio.runtime]\ncgroup_manager = "cgroupfs"\n')
    assert "90-back.conf" in evidence(assess(image, "cgroup", ON_V2), "cgroup.driver_reverted")
    assert ids(assess(image, "cgroup", {"host.runtime.running": None})) == ["node.runtime_not_serving"]


@pytest.mark.parametrize(("answer", "driver"), [({1: {}}, "systemd"), ({1: {1: 1}}, "cgroupfs"), ({}, None)])
def test_a_runtime_says_its_driver(monkeypatch, answer, driver):
    monkeypatch.setattr(grpc, "call", lambda *_arguments: grpc.Message(fake_cri.message(answer)))
    assert cri.Runtime("unused", "cri-o").cgroup_driver() == driver


def test_a_pods_network_is_found_where_the_runtime_names_no_process(image, monkeypatch):
    monkeypatch.setattr(runtimes, "client", lambda _host: mock.Mock(process_of_pod=lambda _uid: None))
    for process, group, network in (
        ("self", "", 1),
        ("7", "pod1_2.slice/crio-conmon-c", 1),
        ("8", "pod9_9.slice/c", 3),
        ("9", "pod1_2.slice/c", 2),
    ):
        image.write(f"/proc/{process}/comm", "any")
        image.write(f"/proc/{process}/cgroup", f"0::/kubepods-{group}.scope")
        (image / f"/proc/{process}/ns").mkdir()
        (image / f"/proc/{process}/ns/net").symlink_to(f"net:[{network}]")
    assert pod_network._process_of(image.host, "1-2") == "/proc/9"


@pytest.mark.parametrize(
    "group", ["pod1_2.slice/cri-containerd-c.scope", "pod1_2.slice/crio-c.scope", "pod1_2.slice/docker-c.scope", "pod1-2/c"]
)
def test_the_health_check_finds_a_containers_limit_under_each_runtime_and_driver(image, group):
    def command(text):
        return subprocess.check_output(text.replace("/sys/fs/cgroup", str(image.root)), shell=True, text=True).strip()

    container = {"name": probe.CONTAINER, "resources": {"limits": {"memory": "128Mi"}}, "containerID": "any://c"}
    pod = {"metadata": {"uid": "1-2"}, "spec": {"containers": [container]}, "status": {"containerStatuses": [container]}}
    image.write("/kubepods/pod1_2.slice/crio-conmon-c.scope/memory.max", "max\n")
    image.write(f"/kubepods/{group}/memory.max", f"{128 << 20}\n")
    health._check_memory_max(pod, mock.Mock(command=command))
    image.write(f"/kubepods/{group}/memory.max", "max\n")
    with pytest.raises(RefitError, match=r"reads max$"):
        health._check_memory_max(pod, mock.Mock(command=command))


def test_a_runtime_that_its_socket_starts_is_started_at_boot(node, monkeypatch):
    image = node("docker")
    monkeypatch.setattr(
        image.host, "run", lambda *_command, **_options: "Id=docker.service\nWantedBy=a\n\nId=cri-docker.service\nWantedBy=\n"
    )
    assert len(list(switches.units_at_boot(NextBoot(image.host)))) == 1
    image.write("/etc/systemd/system/sockets.target.wants/cri-docker.socket", "")
    assert not list(switches.units_at_boot(NextBoot(image.host)))


@pytest.mark.parametrize("name", ["cri-o", "docker"])
def test_on_another_runtime_containerd_does_not_apply_and_the_rest_is_migrated(node, name):
    result = run(snapshot_of(node(name), {"host.runtime.running.sandbox_image": "site/pause:3"}))
    assert result.nodes["a"] == {"cgroup": "ready", "containerd": "not_applicable", "static_pods": "ready", "kube_proxy": "ready"}
    assert result.work["host-a"].probe_image == "site/pause:3"


@pytest.mark.parametrize(
    ("name", "kubelet_version", "release"),
    [
        ("k3s", "v1.30.4+k3s1", "1.31.6"),
        ("k3s", "v1.31.2+k3s1", "1.31.6"),
        ("rke2", "v1.32.1+rke2r1", "1.32.2"),
        ("k0s", "v1.34.3+k0s", "1.36.0"),
        ("microk8s", "v1.34.3", "1.35.0"),
    ],
)
def test_a_distributions_containerd_is_left_to_the_release_that_brings_2(node, name, kubelet_version, release):
    result = assess(node(name), "containerd", {"node.kubelet": kubelet_version})
    assert (result.nodes["a"]["containerd"], ids(result), result.work) == ("not_applicable", [], {})
    assert release in evidence(result, "containerd.bundled")


@pytest.mark.parametrize(
    ("name", "path", "stale", "current"),
    [
        ("k3s", f"{K3S_ETC}/containerd/config.toml.tmpl", "version = 2\n", '{{ template "base" . }}\n'),
        ("rke2", "/var/lib/rancher/rke2/agent/etc/containerd/config-v3.toml.tmpl", "version = 3\n", '{{- template "base" . -}}\n'),
        ("k0s", "/etc/k0s/containerd.d/mirror.toml", '[plugins."io.containerd.grpc.v1.cri".registry]\n', "version = 3\n"),
    ],
)
def test_a_stale_template_is_named(node, name, path, stale, current):
    image = node(name)
    for text in (stale, current):
        image.write(path, text)
        assert (path in evidence(assess(image, "containerd"), "containerd.stale_template")) == (text == stale)


@pytest.mark.parametrize("name", RANCHERS)
def test_only_the_operators_static_pod_is_converted(node, name):
    result = assess(node(name), "static_pods")
    assert result.nodes["a"]["static_pods"] == "ready"
    assert result.work["host-a"].changes[0].details.manifests == [f"/var/lib/rancher/{name}/agent/pod-manifests/agent.yaml"]


@pytest.mark.parametrize(
    ("given", "left"),
    [
        (f'\n  - "feature-gates={gate.GATE}=false"', []),
        (f" [max-pods=9, 'feature-gates=A=true,{gate.GATE}=false']", ["--max-pods=9", "--feature-gates=A=true"]),
    ],
)
def test_the_gate_is_taken_out_of_kubelet_arg(node, given, left):
    image = node("k3s")
    image.write(K3S_CONFIG, f"# the site's\ntoken: {TOKEN}\nkubelet-arg:{given}\n")
    (edit,) = gate.edits(image.read())
    image.apply([edit], "static_pods")
    assert distributions.detect(image.host).kubelet().words[1:] == left
    assert image.host.text(K3S_CONFIG).startswith(f"# the site's\ntoken: {TOKEN}\n") and edit.finished() is None


def test_the_gate_is_taken_out_of_the_source_of_a_copied_config(node):
    image, config = node("k3s"), f"kind: KubeletConfiguration\nfeatureGates: {{{gate.GATE}: false}}\n"
    image.write(K3S_CONFIG, "kubelet-arg: [config=/etc/site/kubelet.yaml]\n")
    for path in ("/etc/site/kubelet.yaml", f"{K3S_ETC}/kubelet.conf.d/10-cli-config.conf"):
        image.write(path, config)
    assert [edit.path for edit in gate.edits(image.read())] == ["/etc/site/kubelet.yaml"]


@pytest.mark.parametrize("name", ["k0s", "microk8s"])
def test_a_static_pod_is_only_reported_on_the_others(node, name):
    image = node(name)
    result = assess(image, "static_pods")
    assert ids(result) == ["static_pods.by_hand"] and "agent.yaml" in evidence(result, "static_pods.by_hand")
    for manifest in list(image.root.rglob("agent.yaml")):
        manifest.unlink()
    assert assess(image, "static_pods").nodes["a"]["static_pods"] == "not_applicable"


def switch(image, mode):
    image.apply(host_files.edits(image.read(), mode, liberal_tcp=False), "kube_proxy")
    return node_facts.describe(image.read())["proxy"]["own_installation"]["mode"]


@pytest.mark.parametrize(("name", "mode"), [("k3s", "nftables"), ("rke2", "iptables")])
def test_kube_proxy_is_switched_by_a_drop_in(node, name, mode):
    image, drop_in = node(name), f"/etc/rancher/{name}/config.yaml.d/zz-refit-kube-proxy.yaml"
    before, result = (
        image.tree(),
        assess(image, "kube_proxy", {"host.proxy.cni": [{"path": "/a", "plugins": ["bridge"], "mark_chains": []}]}),
    )
    assert (ids(result), result.work["host-a"].goal) == ([], {"kube_proxy": mode})
    assert switch(image, mode) == mode
    assert {f"proxy-mode={mode}", "conntrack-udp-timeout-stream=10m"} < set(yaml.safe_load(image.host.text(drop_in))["kube-proxy-arg+"])
    assert {path for path, state in image.tree().items() if state != before.get(path)} == {drop_in, drop_in.rpartition("/")[0]}
    assert switch(image, "ipvs") == "ipvs"
    undo(image, "kube_proxy")
    assert image.tree() == before


def test_a_mode_on_the_units_command_line_is_edited_there(node):
    image = node("k3s", arguments=["--token", TOKEN, "--kube-proxy-arg", "proxy-mode=ipvs"])
    assert "hunter2" not in json.dumps(snapshot_of(image))
    assert switch(image, "iptables") == "iptables"
    assert Service(image.host, "k3s-agent").command()[2:] == ["--token", TOKEN, "--kube-proxy-arg", "proxy-mode=iptables"]


@pytest.mark.parametrize(
    ("name", "release", "is_supported"),
    [("rke2", "1.33.9", False), ("rke2", "1.34.10", True), ("rke2", "1.35.6", False), ("rke2", "1.37.0", True), ("k3s", "1.30.4", False)],
)
def test_nftables_needs_a_release_that_supports_it(node, name, release, is_supported):
    result = assess(node(name), "kube_proxy", {"node.kubelet": f"v{release}+{name}"}, kube_proxy_mode="nftables")
    assert ids(result) == ([] if is_supported else ["kube_proxy.nftables_unavailable"])


@pytest.mark.parametrize(
    ("name", "file", "named"),
    [
        ("rke2", "50-rancher.yaml", "machineGlobalConfig"),
        ("k3s", "zzz.yml", "zzz.yml"),
        ("k0s", None, "spec.network.kubeProxy.mode"),
        ("microk8s", None, f"{SNAP}/args/kube-proxy"),
    ],
)
def test_a_kube_proxy_that_another_owns_is_refused_with_the_setting(node, name, file, named):
    image = node(name)
    if file:
        image.write(
            f"/etc/rancher/{name}/config.yaml.d/{file}", json.dumps({"kube-proxy-arg": ["proxy-mode=ipvs"], "token": TOKEN}, indent=2)
        )
    result = assess(image, "kube_proxy")
    assert ids(result) == ["kube_proxy.installation_unsupported"] and named in evidence(result, "kube_proxy.installation_unsupported")


def test_a_running_k3s_without_kube_proxy_has_none(node, monkeypatch):
    image = node("k3s")
    image.write(K3S_CONFIG, "")
    image.write("/run/systemd/units/invocation:k3s-agent.service", "")
    for answer in (None, "iptables"):
        monkeypatch.setattr(status, "mode", lambda _port, answer=answer: answer)
        assert bool(own_installation.find(image.host, [])) == bool(answer)
    image.write(K3S_CONFIG, "disable-kube-proxy: true\n")
    assert own_installation.find(image.host, []) is None


@pytest.mark.parametrize(
    "text",
    [
        "kubelet-arg: a=1\n",
        "---\n# a comment\nkubelet-arg:  # another\n  - \"a=1,2\"\n\n  - 'b=it''s # not one'  # one\n  - --c\nother:\n  nested: [1]\n",
        "  kubelet-arg:\r\n  - a=<1%\r\n  - b\r\n  token: |\r\n    x: y\r\n",
        "kubelet-arg: [a=1, \"b=2,3\",\n  'c=4'\n]\n",
        "kubelet-arg: []\n",
        '{"kubelet-arg": ["a=1"], "token": "x"}',
    ],
)
def test_the_node_reads_a_config_as_yaml_does(image, text):
    image.write("/c.yaml", text)
    wanted = yaml.safe_load(text)["kubelet-arg"]
    assert rancher_config.merged(image.host, ["/c.yaml"], ["kubelet-arg"]) == {
        "kubelet-arg": wanted if isinstance(wanted, list) else [wanted]
    }


def test_a_later_file_replaces_a_list_and_a_plus_adds_to_it(node):
    image = node("k3s", arguments=["--kubelet-arg=d"])
    for path, text in {
        "": "kubelet-arg: [a]",
        ".d/1.yaml": "kubelet-arg: [b]",
        ".d/2.YML": "kubelet-arg+: c",
        ".d/3.off": "kubelet-arg: [e]",
    }.items():
        image.write(K3S_CONFIG + path, text)
    assert kubelet.probe(image.host)["flag_names"] == ["b", "c", "d"]


@pytest.mark.parametrize(
    "text", ["kubelet-arg: *hunter2\n", "kubelet-arg: >\n  hunter2\n", "kubelet-arg:\n- a\n  hunter2\n", "hunter2\n", "<<: *hunter2\n"]
)
def test_a_config_that_the_node_cannot_read_is_unknown(node, text):
    image = node("k3s")
    image.write(K3S_CONFIG, text)
    snapshot = of_two_nodes(image)
    assert "node.flags_unknown" in ids(run(snapshot)) and "hunter2" not in json.dumps(snapshot)


@pytest.fixture
def stopping(node, monkeypatch, tmp_path_factory):
    """An RKE2 agent with a Pod. Its runtime answers only between `systemd-run` and the stop of that unit."""
    image, path = node("rke2"), tmp_path_factory.mktemp("cri") / "s"
    client = cri.Runtime("/nonexistent")
    commands = []

    def run_command(*command, **_options):
        commands.append(command)
        if command[0] == "systemd-run" and not image.host.exists("/broken"):
            client.socket = str(path)
        elif command[1] == "stop":
            client.socket = "/nonexistent"
        return ""

    monkeypatch.setattr(image.host, "run", run_command)
    monkeypatch.setattr(runtimes, "client", lambda _host: client)
    monkeypatch.setattr(services, "_LONE_RUNTIME_SECONDS", 0)
    monkeypatch.setattr(services, "_SHIM_EXIT_SECONDS", 0)
    with fake_cri.Server(path) as server:
        server.add("disk", fake_cri.Container(hook={"exec": {"command": ["flush"]}}))
        monkeypatch.setattr(services, "_shims", lambda _host: list(server.sandboxes))
        yield image, server, commands, client
        server.shutdown()


def test_pods_that_outlive_the_unit_are_stopped_gracefully_through_its_own_containerd(stopping):
    image, server, commands, client = stopping
    assert not services.stop(image.host, None, {}, undoing=False, reboot=False, pods={})["reboot_required"]
    assert server.made("ExecSync") and not server.sandboxes and client.version() is None
    assert commands[0] == ("systemctl", "stop", "rke2-agent")
    (started,) = [command for command in commands if command[0] == "systemd-run"]
    assert {"/var/lib/rancher/rke2/bin/containerd", "--property=Conflicts=rke2-agent.service"} < set(started)


def test_without_that_containerd_only_an_undo_goes_on_and_reboots(stopping):
    image = stopping[0]
    image.write("/broken", "")
    with pytest.raises(RefitError, match="gracefully"):
        services.stop(image.host, None, {}, undoing=False, reboot=False, pods={})
    assert services.stop(image.host, None, {}, undoing=True, reboot=False, pods={})["reboot_required"]


DROP_INS = "/etc/systemd/system/containerd.service.d"
KUBEASZ = "/opt/kube/bin/containerd-bin"


@pytest.mark.parametrize(
    "files",
    [
        {f"{DROP_INS}/10-path.conf": f'[Service]\nEnvironment="PATH={KUBEASZ}:/bin:/usr/bin"\n'},
        {f"{DROP_INS}/zzz.conf": f'[Service]\nEnvironment="PATH={KUBEASZ}:/bin:/usr/bin"\n'},
        {
            f"{DROP_INS}/10-env.conf": "[Service]\nEnvironmentFile=-/etc/environment\n",
            "/etc/environment": f'PATH="{KUBEASZ}:/bin:/usr/bin"\n',
        },
        {f"{DROP_INS}/zzz.conf": "[Service]\nEnvironmentFile=/etc/environment\n", "/etc/environment": f"PATH={KUBEASZ}:/bin:/usr/bin\n"},
        {},
    ],
)
def test_the_new_shim_comes_first_wherever_the_unit_gets_its_path(lab_node, monkeypatch, files):
    monkeypatch.setattr(
        lab_node.host, "output", lambda *command: f"PATH={KUBEASZ}:/bin:/usr/bin\n" if "show-environment" in command else ""
    )
    service(lab_node, "containerd", f"{KUBEASZ}/containerd --log-level warn")
    for path, text in {**files, f"{KUBEASZ}/{unit.SHIM}": ""}.items():
        lab_node.write(path, text)
    result = run(of_two_nodes(lab_node), migrations="containerd")
    assert result.nodes["a"]["containerd"] == "ready"

    def planned():
        return {unit.DROP_IN: unit.drop_in(lab_node.host, None, from_tarball=True), **unit.path_files(lab_node.host)}

    for path, text in (first := planned()).items():
        assert f"+++ {path}\n" in "".join(result.diffs["a"]["containerd"])
        lab_node.write(path, text)
    started = Service(lab_node.host, "containerd")
    assert started.environment()["PATH"] == f"/usr/local/bin:{KUBEASZ}:/bin:/usr/bin"
    assert (started.command(), planned()) == (["/usr/local/bin/containerd", "--log-level", "warn"], first)


def test_a_path_that_env_sets_is_overruled_there(lab_node):
    service(lab_node, "containerd", f"/usr/bin/env GOGC=50 PATH={KUBEASZ}:/bin {KUBEASZ}/containerd --log-level warn")
    lab_node.write(f"{KUBEASZ}/{unit.SHIM}", "")
    lab_node.write(unit.DROP_IN, text := unit.drop_in(lab_node.host, None, from_tarball=True))
    command = Service(lab_node.host, "containerd").command()
    assert (command[:2], command[-3:]) == (["/usr/bin/env", "GOGC=50"], ["/usr/local/bin/containerd", "--log-level", "warn"])
    assert daemon.search_path(lab_node.host) == ["/usr/local/bin", KUBEASZ, "/bin"]
    assert next_start.program(lab_node.host)["path"] == "/usr/local/bin/containerd"
    assert unit.drop_in(lab_node.host, None, from_tarball=True) == text


def test_on_sealos_pulls_are_proven_through_the_shim_that_the_kubelet_uses(lab_node, monkeypatch):
    lab_node.write("/etc/default/kubelet", 'KUBELET_EXTRA_ARGS="--image-service-endpoint=unix:///var/run/image-cri-shim.sock"\n')
    assert run(of_two_nodes(lab_node), migrations="containerd").nodes["a"]["containerd"] == "ready"
    listed = grpc.Message(fake_cri.message({1: {3: "sealos.hub:5000/pause@sha256:0"}}))
    monkeypatch.setattr(grpc, "call", call := mock.Mock(return_value=listed))
    pulls.take(lab_node.host)
    assert pulls.compare(lab_node.host, 1, is_restore=False, waived=[]) == {}
    assert {made.args[0] for made in call.call_args_list} == {"/var/run/image-cri-shim.sock"}
    assert runtimes.client(lab_node.host).socket == cri.SOCKET
