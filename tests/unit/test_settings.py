from pathlib import Path

import pytest
import yaml
from ansible.module_utils.parsing.convert_bool import BOOLEANS_FALSE, BOOLEANS_TRUE

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.roll import variables


@pytest.mark.parametrize(
    ("name", "given", "converted"),
    [
        ("batch_size", 3, "3"),
        ("batch_size", " 10 % ", "10%"),
        ("batch_size", "", "1"),
        ("prune_backups", "false", False),
        ("prune_backups", "True", True),
        ("migrations", "kube_proxy, cgroup", ["cgroup", "kube_proxy"]),
        ("migrations", "containerd\r\nstatic_pods\r\n", ["containerd", "static_pods"]),
        ("migrations", '["cgroup"]', ["cgroup"]),
        ("containerd_version", "v2.0.11", "2.0.11"),
        ("waivers", "drain.empty_dir:default/cache: it is a cache", {"drain.empty_dir:default/cache": "it is a cache"}),
        ("batch_limits", '{"pool=gpu": "1"}', {"pool=gpu": 1}),
        ("deadline", "2027-01-09T05:00Z", "2027-01-09T05:00:00+00:00"),
        ("soak_time", "0", 0),
        *[("target_kubernetes", version, "1.36") for version in (1.36, "v1.36", " 1.36.2 ")],
        *[("scan_paths", paths, ["/etc", "/usr"]) for paths in (["/etc", "/usr/"], "/etc, /usr", "/etc\r\n/usr\r\n", '["/etc", "/usr"]')],
        ("fail_on_blockers", "false", False),
        ("migrations", "Kube-Proxy, STATIC-PODS", ["static_pods", "kube_proxy"]),
        ("pacing", "Window", "window"),
        ("kube_proxy_mode", "NFTables", "nftables"),
        ("waivers", {"Drain.Empty-Dir:default/Cache": "a cache"}, {"drain.empty_dir:default/Cache": "a cache"}),
        *[("drain_timeout", text, seconds) for text, seconds in (("15m", 900), ("2D", 172800), ("1h 30min", 5400), ("1.5h", 5400))],
        ("drain_wait", "Jobs: 30m", {"jobs": 1800}),
        *[("leave_out", value, True) for value in sorted(BOOLEANS_TRUE, key=str)],
        *[("leave_out", value, False) for value in sorted(BOOLEANS_FALSE, key=str)],
    ],
)
def test_a_surveys_strings_are_converted(name, given, converted):
    assert getattr(variables.parse({f"refit_{name}": given}), name) == converted


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        *[("batch_size", size, "refit_batch_size must be a whole number of 1 or more") for size in (0, -1, "abc", "0%", "101%", 1.5, True)],
        *[("drain_timeout", text, "or a time such as 15m") for text in ("soon", "-5m", "0s", "5 weeks", "9" * 30)],
        ("batchsize", 2, r"did you mean refit_batch_size\?"),
        ("migrations", "cgroups", r"did you mean cgroup\?"),
        ("migrations", [], "must list one or more"),
        ("containerd_version", 2.3, "must be a full 2.x version"),
        ("containerd_url", "https://me:hunter2@mirror.example/", "hold no password; ~/.netrc can$"),
        ("waivers", {"drain.emptydir": "x"}, r"did you mean drain.empty_dir\?"),
        ("waivers", {"drain.empty_dir": " "}, "needs a reason"),
        ("waivers", {"cgroup.system_too_old": "x"}, "cannot be waived"),
        ("deadline", "2027-01-09T05:00", "a time with its zone"),
        ("artifact_dir", "/no/such/folder", "must be a folder"),
        ("snapshot", "/no/such/snapshot.json", "must be a file"),
        ("scan_paths", "/, /no/such/folder", "names /no/such/folder, which"),
        *[("target_kubernetes", version, "must be a version from 1.31 to 1.38") for version in (1.4, "1.30", "1.39", "latest", "2.37")],
        ("target_kubernets", "1.37", r"did you mean refit_target_kubernetes\?"),
        ("waivers", {"upgrade.cgroupv1": "x"}, r"did you mean upgrade.cgroup_v1\?"),
    ],
)
def test_a_bad_value_is_named(name, given, message):
    with pytest.raises(RefitError, match=message):
        variables.parse({f"refit_{name}": given})


def test_a_relative_path_starts_at_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert variables.parse({}).report_dir == str(tmp_path / "refit-report")


@pytest.mark.parametrize(
    "name", ["before-drain.yaml", "BEFORE_DRAIN.YML", "before_drain", "pre_drain.yml", "10-before_drain.yml", "before_drain.yml "]
)
def test_a_hook_that_would_never_run_is_an_error(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(RefitError, match=r"name it before_drain.yml"):
        variables.parse({"refit_hooks_dir": str(tmp_path)})


def test_a_hook_that_is_set_aside_or_only_included_is_no_error(tmp_path):
    for name in ("after_verify.yml.disabled", "before_drain.yml~", "end_silence.yml", "README.md"):
        (tmp_path / name).touch()
    assert variables.parse({"refit_hooks_dir": str(tmp_path)}).hooks == {}


@pytest.mark.parametrize("make", [lambda path: path.symlink_to("gone.yml"), lambda path: path.mkdir()], ids=["a dangling link", "a folder"])
def test_a_hook_that_cannot_be_read_is_an_error(tmp_path, make):
    make(tmp_path / "after_verify.yml")
    with pytest.raises(RefitError, match=r"cannot be read: .*after_verify.yml"):
        variables.parse({"refit_hooks_dir": str(tmp_path)})


@pytest.mark.parametrize("tasks", ["- meta: end_host", "- block: [{ansible.builtin.meta: end_play}]", "- include_tasks: {file: more.yml}"])
def test_a_hook_that_would_end_the_play_is_an_error(tmp_path, tasks):
    (tmp_path / "after_verify.yml").write_text(tasks)
    (tmp_path / "more.yml").write_text("- import_tasks: more.yml\n- meta: end_host")
    with pytest.raises(RefitError, match="uses meta: end_"):
        variables.parse({"refit_hooks_dir": str(tmp_path)})


def test_the_argument_spec_describes_every_variable_with_its_default():
    spec = yaml.safe_load((Path(__file__).parents[2] / "roles/rollout/meta/argument_specs.yml").read_text())["argument_specs"]["main"][
        "options"
    ]
    assert list(spec) == [f"refit_{name}" for name in variables.VARIABLES]
    assert variables.parse({name: option.get("default") for name, option in spec.items()}) == variables.parse({})


@pytest.mark.parametrize("tasks", ["- pause: {seconds: 30}", "- block:\n    - ansible.builtin.pause: {prompt: !unsafe go}"])
def test_a_hook_that_a_window_cannot_run_is_refused_for_a_window_only(tmp_path, tasks):
    (tmp_path / "after_verify.yml").write_text(tasks)
    assert variables.parse({"refit_hooks_dir": str(tmp_path)}).hooks
    with pytest.raises(RefitError, match=r"after_verify\.yml uses .*pause, which Ansible cannot run with refit_pacing=window"):
        variables.of_host(variables.parse({"refit_pacing": "window"}), {"refit_hooks_dir": str(tmp_path)})


@pytest.mark.parametrize(
    ("hook", "helper"), [("before_drain.yml", "before_drain_db.yml"), ("after_failure.yml", "after_uncordon_undo.yml")]
)
def test_a_file_with_a_near_name_is_a_helper_if_a_hook_includes_it(tmp_path, hook, helper):
    (tmp_path / hook).write_text(f"- ansible.builtin.include_tasks: {helper}\n")
    (tmp_path / helper).write_text("[]\n")
    assert list(variables.parse({"refit_hooks_dir": str(tmp_path)}).hooks) == [hook.removesuffix(".yml")]
