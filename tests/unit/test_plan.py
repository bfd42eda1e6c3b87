"""Kinds and their canaries, the estimate, and nodes that are left out or have settings of their own."""

from dataclasses import replace

import pytest

from plugins.plugin_utils.model import per_host
from plugins.plugin_utils.plan import estimate, kinds
from plugins.plugin_utils.plan.assessment import Request, assess
from plugins.plugin_utils.report import views
from tests.snapshots import MIGRATED, POD, fleet_of, found, ids, put, report_of, run, settings_of


@pytest.mark.parametrize(
    ("version", "line"),
    [
        ("5.15.0-91-generic", "5.15 generic"),
        ("5.15.0-1051-aws", "5.15 aws"),
        ("6.1.0-40-cloud-amd64", "6.1 cloud amd64"),
        ("6.12.43+deb13-amd64", "6.12 deb13 amd64"),
        ("4.18.0-513.5.1.el8_9.x86_64", "4.18 el8"),
        ("4.18.0-513.5.1.rt7.307.el8_9.x86_64", "4.18 rt el8"),
        ("6.6.12", "6.6"),
    ],
)
def test_a_kernel_counts_by_its_series_and_flavour(version, line):
    assert kinds.kernel_line(version, "x86_64") == line


@pytest.mark.parametrize(
    ("change", "canaries"),
    [
        ({"host.system.kernel": "6.1.0-41"}, ["a"]),
        ({"host.system.kernel": "6.1.0-40-rt"}, ["a", "b"]),
        ({"host.system.kernel": "6.12.0-40"}, ["a", "b"]),
        ({"host.system.os": "Ubuntu 24.04 LTS"}, ["a", "b"]),
        ({"host.system.architecture": "aarch64"}, ["a", "b"]),
        ({"host.containerd.config.digest": "another"}, ["a", "b"]),
        ({"node.extended_resources": {"nvidia.com/gpu": 1}}, ["a", "b"]),
    ],
)
def test_only_what_can_make_a_migration_differ_makes_another_kind(snapshot, change, canaries):
    assert sorted(run(put(snapshot, change)).schedule.canaries) == canaries


def finished(snapshot, **record):
    proofs = run(snapshot).work["host-a"].proofs
    return put(snapshot, {**MIGRATED, "node.progress": {"format": 1, "phase": "done", "edits": {}, "proven": proofs, **record}})


def test_a_kind_that_a_finished_node_has_proven_needs_no_canary_for_the_same_target(snapshot):
    finished(snapshot)
    assert (run(snapshot).batches, run(snapshot).schedule.canaries) == ([["b"]], set())
    assert run(snapshot, containerd_version="2.3.5").schedule.canaries == {"b"}


def test_the_estimate_takes_the_times_of_this_clusters_finished_nodes(snapshot):
    assert views.plan_summary(report_of(snapshot)).endswith("about 30 min, from assumed times; 1 change window of 4 h")
    report = report_of(finished(snapshot, took={"cost": "reboot", "seconds": 1500}))
    assert "about 25 min, from the times of 1 finished node" in views.plan_summary(report)


def test_a_batch_is_expected_to_take_as_long_as_its_slowest_node():
    times = estimate.Times(measured={"reboot": list(range(100, 2000, 100))})
    assert [times.of_batch(["reboot"] * count) for count in (1, 3, 30)] == [1000, 1500, 1900]
    assert times.at_worst(["reboot"]) == 1800


@pytest.mark.parametrize(("seconds", "count"), [([], 0), ([60] * 4, 2), ([70] * 3, 3), ([500, 10], 2), ([10, 500, 10], 3)])
def test_a_change_window_holds_only_whole_batches(seconds, count):
    assert estimate.change_windows(seconds, 120) == count


@pytest.mark.parametrize(("pacing", "forks"), [("batches", 8), ("window", 16)])
def test_too_few_forks_get_a_warning_with_the_number_to_use(snapshot, pacing, forks):
    (warning,) = found(report_of(fleet_of(snapshot, 40), batch_size="20%", pacing=pacing), "plan.batch_capped")
    assert (warning["severity"], warning["evidence"].rpartition(". ")[2]) == ("warning", f"Use -f {forks}")


UNREACHABLE = {"top.hosts.host-a": {"error": "no route to host"}}
BLOCKED = {"cluster.pods": {"a": [{**POD, "managed": False}]}}


@pytest.mark.parametrize(("fault", "name"), [(UNREACHABLE, "host-a"), (BLOCKED, "a")])
def test_a_node_is_left_out_only_on_request_and_the_rest_go_on(snapshot, fault, name):
    assert ids(run(put(snapshot, fault)))
    result = run(snapshot, leave_out=True)
    assert (ids(result), result.batches, list(result.left_out)) == ([], [["b"]], [name])


@pytest.mark.parametrize(
    ("fault", "blocker"),
    [
        ({"cluster.lock": "another"}, "cluster.locked"),
        ({"cluster.kube_proxy.owner": "Argo CD"}, "kube_proxy.managed_elsewhere"),
        ({"cluster.pods": {name: [{**POD, "managed": False}] for name in "ab"}}, "drain.bare_pod"),
    ],
)
def test_a_blocker_of_the_cluster_or_of_every_node_leaves_nobody_out(snapshot, fault, blocker):
    result = run(put(snapshot, fault), leave_out=True)
    assert (ids(result), result.left_out) == ([blocker], {})


def test_a_blocker_that_does_not_stop_the_command_leaves_nobody_out(snapshot):
    request = Request("migrate", settings_of(leave_out=True), "run", 5, passed_over=("drain.",))
    assert list(assess(put(snapshot, BLOCKED), request).work) == ["host-a", "host-b"]


def with_own(snapshot, **own):
    """Assesses with these variables on the first host alone."""
    settings = per_host.combined(settings_of(), {"host-a": settings_of(**own), "host-b": settings_of()})
    return assess(snapshot, Request("migrate", settings, "run", 5))


def test_each_host_gets_its_own_containerd(snapshot):
    assert [work.goal["containerd"] for work in with_own(snapshot, containerd_version="2.3.5").work.values()] == ["2.3.5", "2.3.7"]


OWN_WAYS = [
    {"containerd_version": "2.3.3"},
    {"containerd_source": "package"},
    {"containerd_config_version": 3},
    {"single_process_oom_kill": not settings_of().single_process_oom_kill},
]


@pytest.mark.parametrize("own", OWN_WAYS, ids=lambda own: next(iter(own)))
def test_a_host_that_is_migrated_in_another_way_has_its_own_canary(snapshot, own):
    assert with_own(snapshot, **own).schedule.canaries == {"a", "b"}


def test_a_hosts_waiver_does_not_reach_another_node(snapshot):
    put(snapshot, {"cluster.pods": {name: [{**POD, "name": f"default/on-{name}", "managed": False}] for name in "ab"}})
    result = with_own(snapshot, waivers={"drain.bare_pod": "ours"})
    assert [item.subject for item in result.findings if item.severity == "blocker"] == ["default/on-b"]


@pytest.mark.parametrize(("migrated", "blockers"), [("a", []), ("b", ["workload.unwell"])])
def test_a_hosts_waiver_excuses_a_workload_only_on_its_own_node(snapshot, migrated, blockers):
    record = {"format": 1, "phase": "done", "edits": {"cgroup": "x"}, "well": {"Deployment/shop/web": True}}
    put(snapshot, {f"cluster.nodes.{migrated}.progress": record, "cluster.workloads": {migrated: {"Deployment/shop/web": "it loops"}}})
    assert ids(with_own(snapshot, waivers={"workload.unwell": "ours"})) == blockers


def test_the_runs_own_settings_do_not_depend_on_the_order_of_the_hosts():
    hosts = {"a": settings_of(verify_timeout=5), "b": settings_of(containerd_version="2.3.5")}
    assert per_host.combined(hosts["a"], hosts) == per_host.combined(hosts["a"], dict(reversed(hosts.items())))
    assert replace(per_host.combined(hosts["a"], hosts).of("b"), by_host={}) == hosts["b"]
