"""The refit_* variables, without their prefix. Each is declared here alone, and `make docs` writes the roles' argument specs from it."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple, get_type_hints

from .invocation import Invocation
from .nested import Json
from .releases import CONTAINERD
from .storage import Check

# Staging may download over a slow link, and a node that still serves is in no hurry.
_SERVING_TIMEOUT = 1800
_CONTAINERD: str = CONTAINERD["default_version"]
_MIGRATING = "cgroup_v2 containerd_v2 static_pods kube_proxy"


class Variable(NamedTuple):
    # The function in roll/conversions.py that checks a value, and what else it takes: a least value, the choices or a kind.
    conversion: str
    argument: str | int | tuple[str | int, ...] | None = None
    # One for a `host` may differ between hosts. One for a whole `roll` is refused by a role, which sees one batch.
    scope: Literal["host", "run", "roll"] = "run"
    # The roles that list it, besides rollout.
    roles: str = f"assess {_MIGRATING}"


@dataclass(frozen=True)
class Settings:
    """The defaults of `migrations` and `target_kubernetes` come from the registry and from the upstream facts."""

    kubeconfig: Annotated[str | None, Variable("path")] = None
    """A kubeconfig on the controller. Without it and the context, the `K8S_AUTH_*` variables are used, then `KUBECONFIG`, then `~/.kube/config`,
    then `admin.conf` of the first host in the group `kube_control_plane`."""
    context: Annotated[str | None, Variable("text")] = None
    """The kubeconfig's context."""
    migrations: Annotated[list[str], Variable("migrations", roles="assess")] = field(default_factory=list)
    """The migrations to assess, make or roll back, as a list or separated by commas."""
    target_kubernetes: Annotated[str, Variable("kubernetes_version", roles="assess")] = ""
    """The version to be ready for. It sets the severity of the upgrade findings, and changes nothing that `migrate` does."""
    containerd_version: Annotated[str, Variable("containerd_version", scope="host", roles="assess containerd_v2")] = _CONTAINERD
    """The version for nodes on 1.x. A node on 2.x stays as it is. With `refit_artifact_dir`, the default is the newest 2.3 in that folder."""
    artifact_dir: Annotated[str | None, Variable("existing", "folder", roles="assess containerd_v2")] = None
    """A controller folder with containerd's tarballs and their `.sha256sum` files, under upstream's names. Nothing is then downloaded."""
    containerd_url: Annotated[str | None, Variable("url", roles="assess containerd_v2")] = None
    """A mirror's folder with the same files. `{version}` is filled in. The default is upstream's release."""
    containerd_source: Annotated[str, Variable("one_of", ("tarball", "package"), scope="host", roles="assess containerd_v2")] = "tarball"
    """`tarball` installs upstream's release. `package` upgrades the node's own package with apt or dnf."""
    containerd_config_version: Annotated[int | None, Variable("one_of", (2, 3, 4), scope="host", roles="assess containerd_v2")] = None
    """`3` or `4` rewrites containerd's config in that version. By default it stays at 2, which 1.x can still read, unless NVIDIA's toolkit needs 4."""
    runc_url: Annotated[str | None, Variable("url", roles="assess containerd_v2")] = None
    """A mirror's folder with runc's release files. `{version}` is filled in. The default is upstream's release."""
    single_process_oom_kill: Annotated[bool, Variable("boolean", scope="host", roles="assess cgroup_v2")] = False
    """Whether the cgroup migration sets the kubelet's `singleProcessOOMKill`, so that an OOM kill ends one process, as on v1."""
    trial_boot: Annotated[bool, Variable("boolean", scope="host", roles="assess cgroup_v2")] = True
    """Whether a node first boots cgroup v2 from a one-time entry, where its bootloader allows that. Without it, a failed boot needs the console."""
    static_pod_copy_image: Annotated[str | None, Variable("text", roles="assess static_pods")] = None
    """An image with `cp`, for the init container that hands a static Pod its secret variables on 1.35 and later. The default is BusyBox."""
    kube_proxy_mode: Annotated[str, Variable("one_of", ("auto", "nftables", "iptables", "ipvs"), roles="assess kube_proxy")] = "auto"
    """`auto` moves nodes in ipvs mode to nftables where the cluster can run that, and otherwise to iptables. It leaves other modes alone.
    `nftables`, `iptables` and `ipvs` move every node to that mode."""
    batch_size: Annotated[str, Variable("size")] = "1"
    """How many Nodes may be out of service at once, for any reason. A number, or a percentage of the cluster's Nodes."""
    batch_limits: Annotated[dict[str, int], Variable("batch_limits")] = field(default_factory=dict)
    """The most nodes in a batch by node label. `key=value` counts the nodes with that label, and `key` those that share any one value."""
    storage_checks: Annotated[list[Check], Variable("storage_checks")] = field(default_factory=list)
    """More objects that have to be healthy again before the next cordon. Each row has a `resource`, a label `selector` if need be, and either
    a `condition` or a `field` with its healthy `value`."""
    pacing: Annotated[str, Variable("one_of", ("batches", "window"), scope="roll", roles="assess")] = "batches"
    """With `batches`, the nodes of a batch take each step together. With `window`, a node starts as soon as there is room for it."""
    steer_pods: Annotated[bool, Variable("boolean", scope="roll", roles=_MIGRATING)] = False
    """Whether the nodes that wait for their drain get a `PreferNoSchedule` taint, so that evicted Pods prefer finished nodes."""
    change_window: Annotated[int, Variable("seconds", 1)] = 4 * 3600
    """The length of a change window. The plan says how many it needs."""
    waivers: Annotated[dict[str, str], Variable("waivers", scope="host")] = field(default_factory=dict)
    """Reasons by finding ID, or by `ID:subject`, where the subject may be a workload or a pattern such as `shop/*`. A waived blocker becomes a
    warning, and its reason goes in the report."""
    approved_plan: Annotated[str | None, Variable("lower_case", scope="roll")] = None
    """A fingerprint from `assess`. `migrate` keeps to that plan and its batch size, and the cluster remembers it for later runs."""
    max_batches: Annotated[int | None, Variable("number", 1, scope="roll", roles=_MIGRATING)] = None
    """Stop cleanly after this many batches."""
    stop_after_canaries: Annotated[bool, Variable("boolean", scope="roll", roles=_MIGRATING)] = False
    """Whether the run stops cleanly once each kind of node has its canary."""
    deadline: Annotated[str | None, Variable("deadline", scope="roll")] = None
    """No node starts after this. A duration such as `3h30m`, or a time with its zone such as `2027-01-09T05:00+01:00`."""
    finish_by_deadline: Annotated[bool, Variable("boolean", roles=_MIGRATING)] = False
    """Whether a node starts only if it is expected to end by `refit_deadline`."""
    leave_out: Annotated[bool, Variable("boolean")] = False
    """Whether nodes that are blocked or cannot be reached are left out and listed, while the others go on."""
    max_restored: Annotated[int, Variable("number", 0, scope="roll", roles=_MIGRATING)] = 0
    """How many nodes may fail and be restored before the run stops. A failed canary always stops it."""
    on_failure: Annotated[str, Variable("one_of", ("restore", "keep"), roles=_MIGRATING)] = "restore"
    """`restore` undoes this run on a node that fails. `keep` leaves it cordoned as it is."""
    take_over: Annotated[str | None, Variable("text", roles=_MIGRATING)] = None
    """The lock's holder, to replace a dead run before its lock runs out."""
    hooks_dir: Annotated[str | None, Variable("hooks_folder", scope="host")] = None
    """A controller folder with any of `before_drain.yml`, `after_drain.yml`, `after_verify.yml`, `after_uncordon.yml`, `after_failure.yml` and
    `after_report.yml`."""
    report_dir: Annotated[str, Variable("path")] = "./refit-report"
    """The controller folder for `report.html`, `report.md`, `report.json`, `snapshot.json` and `status.json`. Its folder `runs` keeps each run's
    own reports."""
    scan_paths: Annotated[list[str], Variable("scan_paths", roles="assess")] = field(default_factory=list)
    """Controller folders or files to search for outdated `kubectl` calls, as a list or separated by commas."""
    snapshot: Annotated[str | None, Variable("existing", "file", roles="assess")] = None
    """A saved `snapshot.json`, which `assess` then reads in the place of the hosts and the API."""
    fail_on_blockers: Annotated[bool, Variable("boolean", roles="assess")] = False
    """Whether `assess` fails when anything blocks a migration or the upgrade, has come undone, or could not be checked. For pipelines."""
    drain_timeout: Annotated[int, Variable("seconds", 1, scope="host", roles=_MIGRATING)] = 600
    """The time for a node's Pods to leave, and before its cordon for a closed budget to open."""
    drain_wait: Annotated[dict[str, int], Variable("drain_wait", scope="host")] = field(default_factory=dict)
    """The time for which a cordoned node's Pods may end by themselves before anything is evicted, by `jobs` or by label selector."""
    reboot_timeout: Annotated[int, Variable("seconds", 1, scope="host", roles="cgroup_v2")] = 900
    """The time for a node to answer again, and for all the edits on a stopped node. Reading, staging and finalizing a node get at least 30 minutes
    for each visit."""
    verify_timeout: Annotated[int, Variable("seconds", 1, scope="host", roles=_MIGRATING)] = 600
    """The time for each wait on health, of the node, its workloads, etcd or the API."""
    soak_time: Annotated[int, Variable("seconds", 0, scope="host")] = 60
    """The time for which a changed node has to stay healthy. If this is set, every node spends it cordoned. Otherwise it is 60 seconds,
    which canaries, control-plane nodes and etcd members spend cordoned, and the others in service."""
    probe_namespace: Annotated[str, Variable("namespace", roles=_MIGRATING)] = "kube-system"
    """The namespace of the Pod that refit starts on each node, before its drain and after its change."""
    probe_patch: Annotated[Json, Variable("probe_patch", roles=_MIGRATING)] = field(default_factory=dict)
    """A merge patch of that Pod's `metadata` and `spec`, for admission policies. Its container is named `probe`."""
    prune_backups: Annotated[bool, Variable("boolean", roles="")] = False
    """Whether `finalize` deletes the nodes' backups. There is no rollback after that."""

    # The rest are no variables: by hook, its path and the SHA-256 of each file that it takes in. And the names in artifact_dir.
    hooks: dict[str, str] = field(default_factory=dict)
    hook_digests: dict[str, dict[str, str]] = field(default_factory=dict)
    artifacts: list[str] | None = None
    # Whether the operator has chosen soak_time.
    is_soak_set: bool = False
    # By migration, the goals in the approved plan. A part of the fleet would otherwise choose by its own hosts.
    approved_goals: dict[str, set[str]] = field(default_factory=dict)
    invocation: Invocation = field(default_factory=Invocation)
    # By inventory name, the fields on which the hosts differ.
    by_host: dict[str, Json] = field(default_factory=dict)

    @property
    def serving_timeout(self) -> int:
        """The seconds for one visit or upload to a node outside its change."""
        return max(self.reboot_timeout, _SERVING_TIMEOUT)

    def of(self, host: str) -> "Settings":
        return replace(self, **self.by_host[host]) if host in self.by_host else self


VARIABLES: dict[str, Variable] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Settings, include_extras=True).items() if hasattr(hint, "__metadata__")
}
