"""What an approval covers, which parts of it may run, and what the cluster's memory of it means."""

import copy
import json
from dataclasses import replace

import pytest

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.model import per_host
from plugins.plugin_utils.model.plan_record import MAX_BYTES, PlanRecord
from plugins.plugin_utils.plan import approval
from plugins.plugin_utils.plan.approval import Kept
from plugins.plugin_utils.plan.assessment import Request
from plugins.plugin_utils.report import files, html, markdown, terminal
from tests.snapshots import ALL, INTERRUPTED, MIGRATED, POD, fleet_of, history_of, ids, judge, put, report_of, run, settings_of, turn_of

VOID = "11111111-22222222-33333333-1"
ROOT_TASK = "- {command: id, become: true}\n"


def refusal(judged):
    (evidence,) = [item.evidence for item in judged.result.findings if item.id == "plan.not_approved"]
    return evidence


def under(plan, snapshot, **variables):
    return judge(snapshot, kept=Kept(on_the_controller=plan), approved_plan=plan.fingerprint, **variables)


def finish(snapshot, plan):
    record = {"phase": "done", "edits": plan.edits["a"], "proven": dict.fromkeys(ALL, "proof")}
    return put(snapshot, {**MIGRATED, "node.progress": record})


def folder(tmp_path, name="hooks", **texts):
    for path, text in texts.items():
        file = tmp_path / name / (path if "." in path else f"{path}.yml")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return str(tmp_path / name)


def test_the_batch_size_is_capped_and_cannot_be_edited(snapshot):
    fleet = fleet_of(snapshot, 20)
    plan = judge(fleet, batch_size=2).own
    for size, largest in (("100%", 2), (2, 2), (1, 1)):
        result = run(fleet, batch_size=size, approved_plan=plan.fingerprint)
        assert (max(map(len, result.batches)), ids(result), result.fingerprint) == (largest, [], plan.fingerprint)
        assert ("plan.size_not_approved" in ids(result, "warning")) is (size == "100%")
    edited = judge(fleet, kept=Kept(on_the_controller=plan), approved_plan=plan.fingerprint[:-1] + "9", batch_size=9)
    assert ids(edited.result) == ["plan.not_approved"] and "batch size 2, and not 9" in refusal(edited)


@pytest.mark.parametrize("text", ["{hash}", "{hash}-0", "not-a-fingerprint", "../../plan-1"])
def test_a_text_that_is_no_whole_fingerprint_approves_nothing_and_the_plans_own_is_given(snapshot, text):
    actual = run(snapshot).fingerprint
    judged = judge(snapshot, approved_plan=text.format(hash=actual.rpartition("-")[0]))
    assert (ids(judged.result), judged.result.fingerprint) == (["plan.not_approved"], actual)
    assert actual in refusal(judged)


def test_progress_is_no_difference_even_with_no_plan_kept(snapshot):
    plan = judge(snapshot).own
    assert ids(run(finish(snapshot, plan), approved_plan=plan.fingerprint)) == []


def test_a_finalized_fleet_has_no_plan_to_approve(snapshot):
    del snapshot["hosts"]["host-b"], snapshot["cluster"]["nodes"]["b"]
    approved = run(snapshot).fingerprint
    assert ids(run(put(snapshot, MIGRATED), approved_plan=approved)) == []


def test_a_difference_is_named_with_its_node_and_its_file(snapshot):
    plan = judge(snapshot).own
    assert "on a, b, containerd would go to 2.3.1, and 2.3.7 is approved" in refusal(under(plan, snapshot, containerd_version="2.3.1"))
    assert "the waiver drain.bare_pod is new" in refusal(under(plan, snapshot, waivers={"drain.bare_pod": "ours"}))
    assert "on a, b, cgroup has other settings" in refusal(under(plan, snapshot, trial_boot=False))
    diffs = snapshot["hosts"]["host-b"]["diffs"]["cgroup"]
    (index,) = [index for index, diff in enumerate(diffs) if "+++ /var/lib/kubelet/config.yaml" in diff]
    diffs[index] += "+something else\n"
    assert refusal(under(plan, snapshot)).startswith("on b, cgroup would edit /var/lib/kubelet/config.yaml differently.")
    assert "cgroup is not approved" in refusal(under(judge(snapshot, migrations="containerd").own, snapshot))


@pytest.mark.parametrize("place", ["standing", "staged", "on_the_controller"])
@pytest.mark.parametrize("migrations", [ALL, "static_pods"])
def test_any_part_may_run_wherever_the_plan_is_kept(snapshot, place, migrations):
    plan = judge(snapshot, batch_size=2).own
    del snapshot["hosts"]["host-a"]
    # stage may have had another batch size.
    kept = Kept(**{place: replace(plan, size=1) if place == "staged" else plan})
    judged = judge(snapshot, kept=kept, approved_plan=plan.fingerprint, migrations=migrations)
    assert (ids(judged.result), judged.result.batches, judged.followed) == ([], [["b"]], plan)
    assert ids(run(snapshot, approved_plan=plan.fingerprint)) == ["plan.not_approved"]


def test_a_part_keeps_to_the_mode_that_was_chosen_for_the_whole(snapshot):
    plan = judge(put(snapshot, {"host.proxy.nft": None})).own
    del snapshot["hosts"]["host-a"]
    results = [run(snapshot), under(plan, snapshot).result]
    assert [(ids(result), result.work["host-b"].goal["kube_proxy"]) for result in results] == [([], "nftables"), ([], "iptables")]


def with_own(snapshot, kept=None, **own):
    """Assesses with these variables on the first host alone."""
    hosts = {host: settings_of(**(own if host == "host-a" else {})) for host in snapshot["hosts"]}
    settings = per_host.combined(hosts[min(hosts)], hosts)
    return approval.assess(snapshot, Request("migrate", settings, "run", 5), kept or Kept(), is_bound=True)


@pytest.mark.parametrize(
    "own",
    [
        {"containerd_version": "2.3.3"},
        {"containerd_source": "package"},
        {"trial_boot": False},
        {"waivers": {"drain.bare_pod": "ours"}},
    ],
    ids=lambda own: next(iter(own)),
)
def test_it_covers_which_host_has_a_setting_also_when_that_host_runs_alone(snapshot, own):
    swapped = copy.deepcopy(snapshot)
    swapped["hosts"] = {"host-a": snapshot["hosts"]["host-b"], "host-b": snapshot["hosts"]["host-a"]}
    plan = with_own(snapshot, **own).own
    assert len({run(snapshot).fingerprint, plan.fingerprint, with_own(swapped, **own).own.fingerprint}) == 3
    del snapshot["hosts"]["host-b"]
    assert with_own(snapshot, Kept(standing=plan), **own).followed == plan


def test_a_host_with_nothing_to_migrate_brings_no_waiver_of_its_own(snapshot):
    plan = judge(put(snapshot, MIGRATED)).own
    judged = with_own(snapshot, Kept(standing=plan), waivers={"plan.budget_used": "ours"})
    assert (ids(judged.result), "the waiver plan.budget_used" in refusal(judged)) == (["plan.not_approved"], True)


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_node_that_has_joined_since_is_left_out_with_its_blockers(snapshot, is_finished):
    before = copy.deepcopy(snapshot)
    del before["hosts"]["host-b"], before["cluster"]["nodes"]["b"]
    plan = judge(before).own
    put(snapshot, {"cluster.pods": {"b": [{**POD, "managed": False}]}})
    result = under(plan, finish(snapshot, plan) if is_finished else snapshot).result
    assert (ids(result), result.batches, list(result.left_out)) == ([], [] if is_finished else [["a"]], ["b"])


@pytest.mark.parametrize("fault", [{"top.hosts.host-a": {"error": "no route"}}, {"cluster.pods": {"a": [{**POD, "managed": False}]}}])
def test_what_is_left_out_on_request_hides_no_change_to_the_others(snapshot, fault):
    plan = judge(snapshot).own
    result = under(plan, put(snapshot, fault), leave_out=True).result
    assert (ids(result), result.batches) == ([], [["b"]])
    snapshot["hosts"]["host-b"]["diffs"]["containerd"] = ["+another line"]
    assert ids(under(plan, snapshot, leave_out=True).result) == ["plan.not_approved"]


class TestWithoutTheVariable:
    WAIVERS = {"drain.bare_pod": "ours"}

    @pytest.fixture
    def plan(self, snapshot):
        return judge(snapshot, waivers=self.WAIVERS).own

    def test_a_run_is_held_to_the_plan_that_the_cluster_remembers(self, snapshot, plan):
        forgotten = judge(snapshot, kept=Kept(plan))
        assert ids(forgotten.result) == ["plan.not_approved"] and "the waiver drain.bare_pod is missing" in refusal(forgotten)
        result = judge(snapshot, kept=Kept(plan), waivers=self.WAIVERS, batch_size=2).result
        assert (ids(result), result.schedule.size, "plan.held_to_approval" in ids(result, "warning")) == ([], 1, True)
        assert {work.turn.approved_plan for work in result.work.values()} == {plan.fingerprint}

    def test_an_assessment_gives_the_next_plan_whose_approval_replaces_it(self, snapshot, plan):
        assessed = judge(snapshot, kept=Kept(plan), is_bound=False, batch_size=2).result
        assert (ids(assessed), assessed.schedule.size, "plan.not_approved" in ids(assessed, "warning")) == ([], 2, True)
        judged = judge(snapshot, kept=Kept(plan), approved_plan=assessed.fingerprint, batch_size=2)
        assert (ids(judged.result), judged.followed.fingerprint) == ([], assessed.fingerprint)

    @pytest.mark.parametrize(("ending", "is_held"), [("finished", False), ("by hand", False), ("deleted", False), ("rolled back", True)])
    def test_it_lasts_while_it_has_nodes_left(self, snapshot, plan, ending, is_held):
        plan = replace(plan, edits={"a": plan.edits["a"]})
        if ending == "deleted":
            del snapshot["hosts"]["host-a"], snapshot["cluster"]["nodes"]["a"]
        elif ending == "by hand":
            put(snapshot, MIGRATED)
        elif ending == "finished":
            finish(snapshot, plan)
        else:
            record = {"phase": "done", "edits": plan.edits["a"], "proven": dict.fromkeys(ALL, "proof")}
            put(snapshot, {"node.progress": record, "node.history": history_of(replace(turn_of(), action="rollback"))})
        result = judge(snapshot, kept=Kept(plan), waivers=self.WAIVERS).result
        assert (ids(result), "b" in result.left_out) == ([], is_held)

    def test_a_rollback_needs_none(self, snapshot, plan):
        result = judge(put(snapshot, INTERRUPTED), "rollback", Kept(plan)).result
        assert (ids(result), result.batches) == ([], [["a"]])


class TestHooks:
    def test_they_count_by_their_content_and_not_by_their_folder(self, snapshot, tmp_path):
        bare = judge(snapshot).own
        plan = judge(snapshot, hooks_dir=folder(tmp_path, "here", before_drain="[]")).own
        assert under(plan, snapshot, hooks_dir=folder(tmp_path, "there", before_drain="[]", **{"log.txt": "x"})).followed == plan
        edited = folder(tmp_path, "edited", before_drain=ROOT_TASK)
        assert "the hook before_drain has changed" in refusal(under(plan, snapshot, hooks_dir=edited))
        assert "the hook before_drain is new" in refusal(under(bare, snapshot, hooks_dir=edited))
        assert "the hook before_drain is missing" in refusal(under(plan, snapshot))

    @pytest.mark.parametrize(
        ("task", "name"),
        [
            ("include_tasks: more.yml", "more.yml"),
            ("block: [{ansible.builtin.import_tasks: {file: parts/more.yml}}]", "parts/more.yml"),
            ('include_tasks: "os-{{ ansible_os_family }}.yml"', "os-Debian.yml"),
            ('script: "{{ refit_hooks_dir }}/patch.sh --now"', "patch.sh"),
            ('script: "{{ playbook_dir }}/hooks/patch.sh {{ refit_report_dir }}"', "patch.sh"),
            ("copy: {src: conf.d/, dest: /etc/}", "files/conf.d/a/one.conf"),
            ("{script: '', args: {cmd: patch.sh}}", "patch.sh"),
            ("action: script patch.sh", "patch.sh"),
            ("{include_tasks: '{{ item }}', loop: [one.yml]}", "one.yml"),
            ("shell: \"{{ lookup('file', 'patch.sh') }}\"", "files/patch.sh"),
            ("script: {cmd: patch.sh}", "files/patch.sh"),
            ("template: src=unit.j2 dest=/etc/unit", "templates/unit.j2"),
            ("copy: {src: ../agent.conf, dest: /etc/}", "../agent.conf"),
        ],
    )
    def test_so_do_the_files_that_they_take_in(self, snapshot, tmp_path, task, name):
        hooks = folder(tmp_path, after_drain=f"- {task}", **{name: "[]"})
        plan = judge(snapshot, hooks_dir=hooks).own
        folder(tmp_path, **{name: ROOT_TASK})
        assert f"the file {name} of the hook after_drain has changed" in refusal(under(plan, snapshot, hooks_dir=hooks))

    def test_the_report_lists_them(self, snapshot, tmp_path):
        report = report_of(snapshot, hooks_dir=folder(tmp_path, after_drain="- script: patch.sh", **{"patch.sh": ""}))
        empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
        assert report["plan"]["hooks"][1] == {"hook": "after_drain", "file": "patch.sh", "sha256": empty, "nodes": ["a", "b"]}
        assert empty in html.render(report) and empty in markdown.render(report) and "patch.sh" in terminal.render(report, ".")

    @pytest.mark.parametrize(("text", "cause"), [("[" * 5000, "nested too deeply"), ("#" * (1 << 20), "more than 256 KiB")], ids=len)
    def test_one_past_a_limit_is_refused_by_name(self, tmp_path, text, cause):
        with pytest.raises(RefitError, match=f"before_drain.yml .*{cause}"):
            settings_of(hooks_dir=folder(tmp_path, before_drain=text))

    def test_aliases_are_followed_once(self, tmp_path):
        text = "- &t0 {block: [*t0]}\n" + "".join(f"- &t{n} {{block: [*t{n - 1}, *t{n - 1}]}}\n" for n in range(1, 60))
        assert list(settings_of(hooks_dir=folder(tmp_path, before_drain=text)).hooks) == ["before_drain"]


class TestAnUnfinishedNode:
    @pytest.mark.parametrize("phase", ["drain", "apply", "verify"])
    @pytest.mark.parametrize("other", [{}, {"top.hosts.host-b": {"error": "no route"}}, {"cluster.pods.b": [{**POD, "managed": False}]}])
    def test_it_is_finished_under_a_void_approval_and_no_other_starts(self, snapshot, phase, other):
        judged = judge(put(snapshot, {**INTERRUPTED, "node.progress.phase": phase, **other}), approved_plan=VOID)
        assert (ids(judged.result), judged.result.batches, judged.followed) == ([], [["a"]], None)
        assert bool(judged.refusal) is ("top.hosts.host-b" not in other)

    def test_it_gets_no_migration_that_it_has_not_begun(self, snapshot):
        del put(snapshot, {**INTERRUPTED, "node.progress.migrations": ["containerd"]})["hosts"]["host-b"]
        judged = judge(snapshot, approved_plan=VOID)
        assert (ids(judged.result), judged.result.work["host-a"].migrations, bool(judged.refusal)) == ([], ["containerd"], True)
        assert judge(snapshot, approved_plan=VOID, migrations="containerd").refusal is None

    def test_it_goes_without_a_hook_that_is_not_approved(self, snapshot, tmp_path):
        plan = judge(snapshot, hooks_dir=folder(tmp_path, after_uncordon="[]")).own
        put(snapshot, {**INTERRUPTED, "node.progress.edits": plan.edits["a"]})
        judged = judge(snapshot, kept=Kept(plan), hooks_dir=folder(tmp_path, after_verify=ROOT_TASK))
        assert (judged.result.batches, judged.withheld_hooks) == ([["a"]], {"host-a": ["after_verify"]})
        assert "after_verify" in judged.refusal

    @pytest.mark.parametrize(("phase", "blockers"), [("apply", []), ("drain", ["plan.not_approved"])])
    def test_a_run_that_lacks_its_approved_hooks_fails_and_changes_no_node_that_is_still_unchanged(
        self, snapshot, tmp_path, phase, blockers
    ):
        plan = judge(snapshot, hooks_dir=folder(tmp_path, after_uncordon="[]")).own
        del put(snapshot, {**INTERRUPTED, "node.progress.edits": plan.edits["a"], "node.progress.phase": phase})["hosts"]["host-b"]
        judged = judge(snapshot, kept=Kept(plan))
        assert (ids(judged.result), "after_uncordon" in (judged.refusal or refusal(judged))) == (blockers, True)

    def test_its_history_names_no_approval_that_was_refused(self, snapshot):
        assert run(put(snapshot, INTERRUPTED), approved_plan=VOID).work["host-a"].turn.approved_plan is None


def test_an_assessment_of_a_part_gives_the_fingerprint_that_is_in_force(snapshot):
    plan = judge(snapshot).own
    del snapshot["hosts"]["host-a"]
    assert judge(snapshot, kept=Kept(plan), is_bound=False).result.fingerprint == plan.fingerprint


def test_a_kept_plan_comes_back_whole(snapshot, tmp_path):
    plan = judge(snapshot, waivers={"drain.bare_pod": "ours"}).own
    files.keep_plan(str(tmp_path), plan)
    assert (files.recall_plan(str(tmp_path), plan.fingerprint), files.recall_plan(str(tmp_path), VOID)) == (plan, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xff{", "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
        (json.dumps({"format": 2, "edits": {"a": 1}}).encode(), "edits: a value is not a mapping"),
        (json.dumps({"format": 3, "edits": {}}).encode(), "format is not 1 or 2"),
        (None, "more than 64 MiB"),
    ],
    ids=range(5),
)
def test_a_damaged_plan_is_named_with_the_cause(tmp_path, content, cause):
    plan = PlanRecord()
    files.keep_plan(str(tmp_path), plan)
    (path,) = (tmp_path / "plans").iterdir()
    path.write_bytes(content or b" " * (MAX_BYTES + 1))
    with pytest.raises(RefitError, match=f"{path.name}.*{cause}"):
        files.recall_plan(str(tmp_path), plan.fingerprint)
