"""The shape of a snapshot. These are plain dictionaries, so that snapshot.json is the facts as they are."""

from typing import TypedDict, cast

from .nested import Json


class JournalFacts(TypedDict):
    format: int
    node: dict[str, str] | None
    # Each migration that can be rolled back, with what the node ran before it.
    origins: dict[str, str | None]
    # The migrations whose backups were pruned. None of them is in `origins`.
    pruned: list[str]
    # By migration, the finalized state below which no rollback goes.
    floors: dict[str, str]
    # The migrations whose last entry is finalize's note.
    finalized: list[str]


class DistributionFacts(TypedDict):
    """What differs between nodes of one distribution. Its class in module_utils/distributions/ has the rest."""

    name: str
    # The one that runs the kubelet.
    unit: str
    # Whether that runs the control plane too.
    is_server: bool
    # Sentences about the operator's files that stand in the way of its release with containerd 2.
    stale_files: list[str]
    # Those that a boot would start too, or that would pass for the node's own once that is stopped.
    other_units: list[str]


class DaemonFacts(TypedDict):
    # Its `version`, `cgroup_driver` and `sandbox_image`. None where it does not serve CRI.
    running: Json | None
    # The `cgroup_driver` of its next start, and where that is set. None where its files cannot be read.
    config: Json | None
    config_path: str | None


class RuntimeFacts(DaemonFacts):
    # As CRI and the Node name it.
    name: str
    units: list[str]
    # Whether the distribution brings it.
    is_bundled: bool
    # Those that it has.
    pause_images: list[str]


class HostFacts(TypedDict):
    """What a visit tells of a host, without a secret. module_utils/probes/ has the sections' fields."""

    format: int
    system: Json
    selinux: bool
    journal: JournalFacts
    distribution: DistributionFacts
    runtime: RuntimeFacts
    kubelet: Json | None
    containerd: Json
    manifests: Json
    static_pods: list[Json]
    skipped_manifests: list[str]
    unread_manifests: list[str]
    proxy: Json
    etcd: Json | None
    containers: list[Json] | None
    jvms: list[Json]
    v1_paths: list[str]
    realtime_processes: list[str]
    # The edits of files that a configuration agent may put back. plan/node_facts.py has their fields.
    owned_files: list[Json]
    # By migration, what its edits would be, and why they cannot be made.
    diffs: dict[str, list[str]]
    refusals: dict[str, list[dict[str, str]]]


def daemon_of(facts: HostFacts) -> DaemonFacts:
    """containerd has a section of its own, with these fields and more."""
    return cast(DaemonFacts, facts["containerd"]) if facts["runtime"]["name"] == "containerd" else facts["runtime"]


class NodeFacts(TypedDict):
    """What the API tells of a Node."""

    uid: str
    created: str
    labels: dict[str, str]
    boot_id: str | None
    kernel: str | None
    kubelet: str | None
    runtime: str
    ready: bool
    cordoned: bool
    tainted: bool
    control_plane: bool
    extended_resources: dict[str, str]
    progress: Json | None
    # Why the annotation for its progress cannot be read.
    progress_damage: str | None
    history: Json | None
    # Whether it has the taint that steers Pods away.
    steered: bool
    # The `name` and the `manager` of its Machine.
    machine: dict[str, str] | None
    cpu: float
    memory: float


class Resource(TypedDict):
    kind: str
    path: str


class StorageFacts(TypedDict):
    """What the API tells of the storage that a roll waits for. An object is named KIND/NAMESPACE/NAME."""

    resources: dict[str, Resource]
    # By the name of each check: how many objects it has, or why it cannot be read.
    counts: dict[str, int]
    unread: dict[str, str]
    # By object.
    faults: dict[str, list[str]]
    # By Node name: the objects of which it holds a replica, and the only good one.
    replicas: dict[str, list[str]]
    last_replicas: dict[str, list[str]]


class KubeletAnswer(TypedDict):
    """What a kubelet tells through the API. None stands for what it has not told, and `error` says why."""

    cgroup: str | None
    settings: Json | None
    # The `name` and the `references` of each that it has accepted.
    static_pods: list[Json] | None
    error: str | None


class Snapshot(TypedDict):
    format: int
    taken: str
    migrations: list[str]
    settings: Json
    # By inventory name, the settings on which the hosts differ.
    host_settings: dict[str, Json]
    controller_boot_id: str | None
    # By inventory name. A host that could not be read has only an `error`, and so has a cluster.
    hosts: dict[str, Json]
    cluster: Json
    # By Node name, where `assess` has read no host. No plan looks at it.
    kubelets: dict[str, KubeletAnswer]
    scan: Json | None
