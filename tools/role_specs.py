"""Writes the argument specs of the other roles, each with those of the role rollout's options that apply to it. `make docs` runs it."""

from pathlib import Path

import yaml

from .variables_page import options

_ROLES = Path(__file__).parents[1] / "roles"
_OF_MIGRATION = {
    "cgroup_v2": ("single_process_oom_kill", "trial_boot", "reboot_timeout"),
    "containerd_v2": ("containerd_version", "artifact_dir", "containerd_url", "containerd_source", "containerd_config_version", "runc_url"),
    "static_pods": ("static_pod_copy_image",),
    "kube_proxy": ("kube_proxy_mode",),
}
_ONLY_ASSESS = ("target_kubernetes", "scan_paths", "snapshot", "fail_on_blockers")
# A role takes the batch that its play gives it.
_ONLY_PLAYBOOKS = ("pacing", "prune_backups")
_NOT_ASSESS = (
    "steer_pods max_batches stop_after_canaries finish_by_deadline max_restored on_failure take_over drain_timeout drain_wait "
    "reboot_timeout verify_timeout probe_namespace probe_patch prune_backups"
).split()


class _Indenting(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def render(role: str) -> str:
    left_out = list(_NOT_ASSESS)
    if role != "assess":
        others = [name for other, names in _OF_MIGRATION.items() if other != role for name in names]
        left_out = ["migrations", *_ONLY_ASSESS, *_ONLY_PLAYBOOKS, *others]
    own = {name: option for name, option in options().items() if name.removeprefix("refit_") not in left_out}
    summary = yaml.safe_load((_ROLES / role / "meta/main.yml").read_text())["galaxy_info"]["description"]
    specs = {"argument_specs": {"main": {"short_description": summary, "description": "The role's README has an example.", "options": own}}}
    return "---\n# `make docs` writes this file from the role rollout's.\n" + yaml.dump(
        specs, Dumper=_Indenting, sort_keys=False, width=130
    )


def files() -> dict[Path, str]:
    return {_ROLES / role / "meta/argument_specs.yml": render(role) for role in ("assess", *_OF_MIGRATION)}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
