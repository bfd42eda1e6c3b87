"""Nodes as public configs and reports showed them. Each folder of cases/estates stands for a kind."""

from datetime import date

import pytest
import tomllib
import yaml

from plugins.module_utils import etcd_members
from plugins.module_utils.containerd import unit
from plugins.module_utils.errors import RefitError, Refusal
from plugins.module_utils.reboot import table
from plugins.plugin_utils.migrations.containerd import artifacts, checks, facts, hops
from plugins.plugin_utils.migrations.kube_proxy import flags, host_files
from plugins.plugin_utils.upgrade import kubectl_calls
from tests.images import CASES, Image
from tests.snapshots import found, ids, of_two_nodes, put, report_of, run, settings_of

CONFIG = "/etc/containerd/config.toml"
CRI = '[plugins."io.containerd.grpc.v1.cri"'


@pytest.fixture
def case(tmp_path):
    return lambda name: Image(tmp_path / name, CASES / "estates" / name / "root")


def evidence(image, finding, changes=None, **variables):
    result = run(put(of_two_nodes(image), changes or {}), **variables)
    return [item.evidence for item in result.findings if item.id == finding and item.subject != "b"]


def cri_after(image, version):
    image.apply(facts.candidate(image.read(), version, None, "systemd").edits())
    return tomllib.loads(image.host.text(CONFIG))["plugins"]["io.containerd.grpc.v1.cri"]


@pytest.mark.parametrize(("name", "needed"), [("cgroup-root", "tenants.slice"), ("reserved-slice-mkdir", "daemons.slice")])
def test_a_group_that_nothing_makes_on_v2_blocks_until_a_unit_does(case, name, needed):
    image = case(name)
    assert [needed in text for text in evidence(image, "cgroup.group_not_made")] == [True]
    assert "cgroup.group_not_made" in ids(run(of_two_nodes(image), migrations="cgroup"))
    image.write("/etc/systemd/system/containerd.service.d/slice.conf", f"[Service]\nSlice={needed}\n")
    assert evidence(image, "cgroup.group_not_made") == []


def test_a_reserved_group_that_is_not_enforced_need_not_exist(case):
    image = case("reserved-slice-mkdir")
    image.write("/var/lib/kubelet/config.yaml", image.host.text("/var/lib/kubelet/config.yaml").replace(", kube-reserved]", "]"))
    assert evidence(image, "cgroup.group_not_made") == []


def test_a_gpu_node_is_warned_before_it_gets_the_systemd_driver(case):
    image, gpu = case("gpu-unwarned"), {"node.extended_resources": {"nvidia.com/gpu": "2"}}
    assert [len(evidence(image, "cgroup.gpu_reload", changes)) for changes in (gpu, {})] == [1, 0]


@pytest.mark.parametrize(("java", "kernel", "warnings"), [("21.0.9", "6.14.0-10", 1), ("25.0.1", "6.14.0-10", 0), ("21.0.9", "6.8.0-4", 0)])
def test_a_jvm_that_consults_proc_cgroups_is_named_on_a_new_kernel(case, java, kernel, warnings):
    jvm = {"pod_uid": "u", "container_id": "c", "path": "/opt/java/lib/server/libjvm.so", "version": java}
    assert len(evidence(case("new-kernel-jvm"), "cgroup.jvm_on_new_kernel", {"host.jvms": [jvm], "host.system.kernel": kernel})) == warnings


def test_what_was_set_by_hand_is_kept_unless_a_file_says_otherwise(case):
    image = case("lost-at-reboot")
    image.write("/proc/sys/vm/max_map_count", "262144\n")
    image.write("/proc/sys/net/ipv4/ip_forward", "1\n")
    image.write("/etc/sysctl.d/60-hardening.conf", "\ufeffnet/ipv4/ip_forward=0\r\n")
    assert [text.split("`")[1] for text in evidence(image, "cgroup.kept_for_boot")] == ["br_netfilter", "vm.max_map_count = 262144"]
    blocked = ["`net.ipv4.ip_forward = 1` is in force now, and /etc/sysctl.d/60-hardening.conf sets it to 0"]
    assert evidence(image, "cgroup.lost_at_boot") == blocked
    assert "+br_netfilter\n" in "".join(
        report_of(of_two_nodes(image), waivers={"cgroup.lost_at_boot": "x"})["plan"]["diffs"]["a"]["cgroup"]
    )
    assert [table.keep(image.host, "run")["changed"] for _time in range(2)] == [True, False]
    assert (evidence(image, "cgroup.kept_for_boot"), evidence(image, "cgroup.lost_at_boot")) == ([], blocked)


@pytest.mark.parametrize(
    ("path", "text", "obstacles"),
    [
        ("/etc/modules", "br-netfilter\n", []),
        ("/etc/systemd/system/kubelet.service.d/a.conf", "[Service]\nExecStartPre=-/sbin/modprobe br_netfilter\n", []),
        ("/etc/modules", "# br_netfilter\n", [None]),
        ("/etc/modprobe.d/cis.conf", "blacklist br_netfilter\n", ["/etc/modprobe.d/cis.conf keeps it from loading"]),
    ],
)
def test_a_module_counts_as_kept_however_the_boot_loads_it(case, path, text, obstacles):
    image = case("lost-at-reboot")
    image.write(path, text)
    texts = evidence(image, "cgroup.lost_at_boot") + evidence(image, "cgroup.kept_for_boot")
    assert [text.partition(", and ")[2] for text in texts] == [obstacle or "no file sets it at boot" for obstacle in obstacles]


@pytest.mark.parametrize(
    ("flags", "path", "is_kept"),
    [
        ("--config=/k/kubelet.config", "/k/kubelet.config", True),
        ("--config-dir=/k", "/k/a.conf", True),
        ("--protect-kernel-defaults", "/unused", True),
        ("", "/unused", False),
    ],
)
def test_the_sysctls_are_kept_on_which_a_protecting_kubelet_would_exit(lab_node, flags, path, is_kept):
    lab_node.write("/proc/sys/kernel/panic", "10\n")
    lab_node.write("/etc/default/kubelet", f"KUBELET_EXTRA_ARGS={flags}\n")
    lab_node.write(path, "protectKernelDefaults: true\n")
    assert [text.split("`")[1] for text in evidence(lab_node, "cgroup.kept_for_boot")] == (["kernel.panic = 10"] if is_kept else [])


def test_swap_from_a_service_is_seen(case):
    assert evidence(case("swap-not-in-fstab"), "cgroup.swap_returns") == ["a boot turns on zramswap.service"]


@pytest.mark.parametrize(
    ("files", "returns"),
    [
        ({"/usr/lib/systemd/zram-generator.conf": "[zram0]\n"}, True),
        ({"/usr/lib/systemd/zram-generator.conf": "[zram0]\n", "/etc/systemd/zram-generator.conf": "# off\n"}, False),
        ({"/etc/systemd/system/multi-user.target.wants/dphys-swapfile.service": "[Service]\n"}, True),
        ({"/etc/systemd/system/multi-user.target.wants/own.service": "[Service]\nExecStart=/sbin/swapon /swapfile\n"}, True),
        ({"/etc/systemd/system/multi-user.target.wants/no-swap.service": "[Service]\nExecStart=swapoff -a\nExecStop=swapon -a\n"}, False),
        ({"/etc/rc.local": "swapon -a\n"}, True),
        ({"/etc/systemd/system/basic.target.wants/a.service": "[Service]\nExecStart=/opt/a\n", "/opt/a": "#!/bin/sh\nswapon /a\n"}, True),
        ({"/etc/systemd/system/basic.target.wants/a.service": "Description=Undo swapon at boot\n[Service]\nExecStart=swapoff -a\n"}, False),
    ],
)
def test_swap_returns_by_any_of_its_ways(image, files, returns):
    for path, text in files.items():
        image.write(path, text)
    assert bool(image.read().facts["system"]["swap_at_boot"]) == returns


def test_a_stray_cmdline_txt_does_not_make_a_raspberry_pi(case):
    assert case("raspi-file-on-grub").read().facts["system"]["bootloader"] == "debian-grub"


def test_a_kubelet_behind_a_shell_is_unknown_and_blocks(case):
    result = run(of_two_nodes(case("kubelet-wrapped")))
    assert "node.flags_unknown" in ids(result)
    assert not {"ready", "done", "not_applicable"} & {result.nodes["a"][name] for name in ("cgroup", "containerd", "static_pods")}


@pytest.mark.parametrize(("version", "is_refused"), [("2.0.2", True), ("2.0.6", False), ("2.1.1", True), ("2.1.2", False)])
def test_a_target_that_hangs_older_shims_is_refused(case, version, is_refused):
    assert bool(evidence(case("early-2-0-target"), "containerd.target_unsupported", containerd_version=version)) == is_refused
    assert (version in hops.path("1.6.39", "2.2.9", [version])) != is_refused


@pytest.mark.parametrize(("glibc", "stops"), [("2.31", ["1.6.39", "1.7.36"]), ("2.28", ["1.7.36"])])
def test_a_node_that_needs_static_builds_gets_no_stop_without_one(glibc, stops):
    assert hops.path("1.5.11", "2.3.7", artifacts.published_stops(glibc)) == [*stops, "2.3.7"]


def test_io_uring_is_mentioned_whatever_the_config_sets(case):
    assert "io_uring" in "".join(evidence(case("io-uring-unmentioned"), "containerd.defaults_change"))


def test_another_snapshotter_keeps_its_pulls(case):
    image = case("snapshotter-pull")
    cri_after(image, "2.3.7")
    assert "use_local_image_pull = true" in image.host.text(CONFIG)


def test_a_dead_registry_key_is_dropped_and_the_mirror_is_converted(case):
    image = case("registry-key-url")
    assert ["http://192.0.2.7:5000" in text for text in evidence(image, "containerd.registry_key_dead")] == [True]
    assert cri_after(image, "2.3.7")["registry"] == {"config_path": "/etc/containerd/certs.d"}
    assert image.host.glob("/etc/containerd/certs.d/*/*") == ["/etc/containerd/certs.d/192.0.2.7:5000/hosts.toml"]
    assert "skip_verify" not in image.host.text("/etc/containerd/certs.d/192.0.2.7:5000/hosts.toml")


@pytest.mark.parametrize("key", ["../x", "..", ""])
def test_a_registry_key_never_names_a_folder_outside_certs_d(lab_node, key):
    lab_node.write(CONFIG, f'version = 2\n{CRI}.registry.mirrors."{key}"]\nendpoint = ["a"]\n')
    assert [edit.path for edit in facts.candidate(lab_node.read(), "2.3.7", None, "systemd").edits()] == [CONFIG]


def test_a_units_own_path_gets_the_new_shim_first(case):
    image = case("unit-own-path")
    assert run(of_two_nodes(image)).nodes["a"]["containerd"] == "ready"
    text = unit.drop_in(image.host, None, from_tarball=True)
    assert 'Environment="PATH=/usr/local/bin:/srv/cluster/runtime:/usr/bin:/usr/sbin"\n' in text
    image.write(unit.DROP_IN, text)
    assert unit.drop_in(image.host, None, from_tarball=True) == text


def test_for_2_4_the_cni_folder_becomes_a_list(lab_node):
    lab_node.write(CONFIG, f'version = 2\n{CRI}.cni]\nbin_dir = "/usr/lib/cni"\n')
    assert cri_after(lab_node, "2.4.2")["cni"] == {"bin_dirs": ["/usr/lib/cni"]}
    assert hops.path("1.7.24", "2.4.2", artifacts.published_stops("2.36")) == ["2.3.7", "2.4.2"]


@pytest.mark.parametrize(
    "text",
    [
        f"{CRI}]\nenable_cdi = false\n",
        '[plugins."io.containerd.tracing.processor.v1.otlp"]\nendpoint = "http://otel:4318"\n',
    ],
)
def test_what_2_4_drops_blocks_only_that_target(lab_node, text):
    lab_node.write(CONFIG, f"version = 2\n{text}")
    facts.candidate(lab_node.read(), "2.3.7", None, "systemd")
    with pytest.raises(Refusal, match=r"containerd 2\.4 has no successor"):
        facts.candidate(lab_node.read(), "2.4.2", None, "systemd")


@pytest.mark.parametrize(
    ("version", "expected"), [("2.3.7", []), ("2.3.4", ["insecure"]), ("2.2.9", ["ended"]), ("2.1.9", ["ended", "insecure"])]
)
def test_a_target_without_support_or_a_fix_is_warned_of(version, expected):
    assert [item.id for item in checks.support_findings(version, date(2026, 12, 30))] == [f"containerd.target_{name}" for name in expected]


def test_a_prepared_folder_gives_the_default_version(tmp_path):
    assert settings_of(artifact_dir=str(tmp_path)).containerd_version == "2.3.7"
    for name in ("containerd-2.3.4", "containerd-static-2.3.10", "containerd-2.4.2"):
        (tmp_path / f"{name}-linux-amd64.tar.gz").touch()
    assert settings_of(artifact_dir=str(tmp_path)).containerd_version == "2.3.10"
    assert settings_of(artifact_dir=str(tmp_path), containerd_version="2.3.4").containerd_version == "2.3.4"


def test_excluded_ranges_of_a_nodes_own_proxy_choose_iptables(case):
    (reason,) = evidence(case("proxy-exclude-cidrs"), "kube_proxy.mode_chosen", {"cluster.kube_proxy": None})
    assert reason.startswith("auto chooses iptables") and "192.0.2.10/32" in reason


@pytest.mark.parametrize("extra", ["", " --conntrack-udp-timeout-stream 3m"])
def test_an_ipvs_timeout_in_a_flag_is_carried_over(case, extra):
    image = case("proxy-flag-timeouts")
    image.write("/etc/default/kube-proxy", image.host.text("/etc/default/kube-proxy").replace('10m"', f'10m{extra}"'))
    image.apply(host_files.edits(image.read(), "nftables", liberal_tcp=False))
    assert {"--proxy-mode=nftables", "--conntrack-udp-timeout-stream=10m"} <= set(image.read().facts["proxy"]["own_installation"]["flags"])


@pytest.mark.parametrize(
    "container",
    [
        {"command": ["kube-proxy", "--proxy-mode=ipvs", "--ipvs-sync-period=9s"]},
        {"command": ["kube-proxy"], "args": ["--proxy-mode", "ipvs", "--ipvs-sync-period=9s"]},
        {"command": ["sh", "-c", "exec kube-proxy --proxy-mode ipvs --ipvs-sync-period=9s"]},
    ],
)
def test_a_containers_flags_are_edited_in_any_form(container):
    assert flags.shown(flags.in_container(container, "iptables", liberal_tcp=False)).split() == [
        "--proxy-mode=iptables",
        "--iptables-localhost-nodeports=false",
        "--iptables-sync-period=9s",
    ]


def test_a_switch_takes_no_next_flag_for_its_value_and_each_mode_keeps_its_sync_period():
    others = ["--iptables-localhost-nodeports", "--cluster-cidr=10.0.0.0/8"]
    container = {"args": ["--proxy-mode=ipvs", *others, "--ipvs-sync-period=5s", "--iptables-sync-period=30s"]}
    edited = flags.in_container(container, "iptables", liberal_tcp=False)["args"]
    assert edited[-4:] == [*others, "--iptables-sync-period=5s", "--ipvs-sync-period=30s"]


@pytest.mark.parametrize(("bit", "expected"), [(14, []), (12, ["kube-proxy has --iptables-masquerade-bit=12"])])
def test_a_masquerade_bit_that_nftables_mode_would_not_read_is_named(case, bit, expected):
    image, path = case("proxy-flag-timeouts"), "/etc/default/kube-proxy"
    image.write(path, image.host.text(path).replace('10m"', f'10m --iptables-masquerade-bit {bit}"'))
    for mode, lost in {"nftables": expected, "iptables": []}.items():
        assert evidence(image, "kube_proxy.masquerade_bit_lost", {"cluster.kube_proxy": None}, kube_proxy_mode=mode) == lost


def test_kube_vip_as_a_static_pod_is_a_load_balancer(case):
    assert evidence(case("static-kube-vip"), "kube_proxy.load_balancer") == ["the static Pod kube-vip announces addresses"]


@pytest.mark.parametrize("as_json", [False, True])
def test_etcds_settings_come_from_its_config_file(case, as_json):
    image = case("etcd-config-file")
    text = "peer-transport-security:\n  cert-file: /etc/etcd/peer.crt\n" + image.host.text("/etc/etcd/member.yml")
    image.write(
        "/etc/etcd/member.yml", yaml.safe_dump(yaml.safe_load(text), default_flow_style=True, default_style='"') if as_json else text
    )
    files = [str(image / f"/etc/etcd/{name}") for name in ("ca.crt", "member.crt", "member.key")]
    assert etcd_members.of_process(image.host, "/proc/77") == ("https://192.0.2.1:2379", *files)


def test_a_variable_may_name_etcds_config_file(case):
    image = case("etcd-config-file")
    image.write("/proc/77/cmdline", "etcd\0--advertise-client-urls=https://192.0.2.9:2379\0")
    image.write("/proc/77/environ", "ETCD_CONFIG_FILE=/etc/etcd/member.yml\0")
    assert etcd_members.of_process(image.host, "/proc/77").endpoint == "https://192.0.2.1:2379"


@pytest.mark.parametrize(("servers", "port"), [(None, 2379), ("https://192.0.2.1:12379,https://192.0.2.2:12379", 12379)])
def test_the_member_is_the_one_that_the_api_server_uses(image, servers, port):
    processes = [("etcd", f"--advertise-client-urls=https://192.0.2.1:{number}") for number in (2383, 12379, 2379)]
    for pid, (name, flag) in enumerate(processes + [("kube-apiserver", f"--etcd-servers={servers}")] * bool(servers), 10):
        image.write(f"/proc/{pid}/comm", name)
        image.write(f"/proc/{pid}/cmdline", f"{name}\0{flag}\0")
    assert etcd_members.on_this_node(image.host).endpoint == f"https://192.0.2.1:{port}"


def test_a_running_member_whose_config_is_gone_is_an_error(case):
    image = case("etcd-config-file")
    image.write("/proc/77/comm", "etcd")
    (image / "/etc/etcd/member.yml").unlink()
    with pytest.raises(RefitError, match=r"running etcd member cannot be read: .*member\.yml"):
        etcd_members.on_this_node(image.host)


def test_inline_code_at_the_start_of_a_line_opens_no_block():
    text = "Create it first:\n\n```kubectl apply -f web.yaml```\n\nThen look inside:\n\n```\nkubectl exec -it web sh\n```\n"
    assert kubectl_calls.find("runbook.md", text) == [(8, "exec")]


@pytest.mark.parametrize(
    ("gates", "target", "severities"),
    [
        ({"ExecProbeTimeout": False}, "1.35", ["blocker"]),
        ({"ExecProbeTimeout": False}, "1.34", ["warning"]),
        ({"ExecProbeTimeout": True}, "1.35", []),
        ({"GitRepoVolumeDriver": True}, "1.36", ["blocker"]),
    ],
)
def test_a_locked_gate_blocks_only_with_the_other_value(snapshot, gates, target, severities):
    report = report_of(put(snapshot, {"host.kubelet.feature_gates": gates}), target_kubernetes=target)
    assert [item["severity"] for item in found(report, "upgrade.gate_locked")] == severities
