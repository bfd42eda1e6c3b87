"""The refit_* variables of one run, without their prefix. roles/rollout/meta/argument_specs.yml says what each means."""

from dataclasses import dataclass, field, replace

from .invocation import Invocation
from .nested import Json
from .releases import CONTAINERD

# Staging may download over a slow link, and a node that still serves is in no hurry.
_SERVING_TIMEOUT = 1800


@dataclass(frozen=True)
class Settings:
    kubeconfig: str | None = None
    context: str | None = None
    # The defaults of these two come from the registry and from the upstream facts.
    migrations: list[str] = field(default_factory=list)
    target_kubernetes: str = ""
    containerd_version: str = CONTAINERD["default_version"]
    artifact_dir: str | None = None
    containerd_url: str | None = None
    containerd_source: str = "tarball"
    containerd_config_version: int | None = None
    runc_url: str | None = None
    single_process_oom_kill: bool = False
    trial_boot: bool = True
    static_pod_copy_image: str | None = None
    kube_proxy_mode: str = "auto"
    batch_size: str = "1"
    batch_limits: dict[str, int] = field(default_factory=dict)
    pacing: str = "batches"
    steer_pods: bool = False
    change_window: int = 4 * 3600
    waivers: dict[str, str] = field(default_factory=dict)
    approved_plan: str | None = None
    max_batches: int | None = None
    stop_after_canaries: bool = False
    deadline: str | None = None
    finish_by_deadline: bool = False
    leave_out: bool = False
    max_restored: int = 0
    on_failure: str = "restore"
    take_over: str | None = None
    hooks_dir: str | None = None
    report_dir: str = "./refit-report"
    scan_paths: list[str] = field(default_factory=list)
    snapshot: str | None = None
    fail_on_blockers: bool = False
    drain_timeout: int = 600
    drain_wait: dict[str, int] = field(default_factory=dict)
    reboot_timeout: int = 900
    verify_timeout: int = 600
    soak_time: int = 60
    probe_namespace: str = "kube-system"
    probe_patch: Json = field(default_factory=dict)
    prune_backups: bool = False

    # The rest are no variables: the files in hooks_dir by hook, a digest of them, and the names in artifact_dir.
    hooks: dict[str, str] = field(default_factory=dict)
    hooks_digest: str | None = None
    artifacts: list[str] | None = None
    invocation: Invocation = field(default_factory=Invocation)
    # By inventory name, the fields on which the hosts differ.
    by_host: dict[str, Json] = field(default_factory=dict)

    @property
    def serving_timeout(self) -> int:
        """The seconds for one visit or upload to a node outside its change."""
        return max(self.reboot_timeout, _SERVING_TIMEOUT)

    def of(self, host: str) -> "Settings":
        return replace(self, **self.by_host[host]) if host in self.by_host else self
