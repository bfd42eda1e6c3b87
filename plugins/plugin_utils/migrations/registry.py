"""The migrations that refit has. The roll, the plan and the reports know them only from here."""

from .cgroup.migration import Cgroup
from .containerd.migration import Containerd
from .kube_proxy.migration import KubeProxy
from .protocol import ClusterPart, Migration, ReportPart
from .static_pods.migration import StaticPods

# In the order of the reports.
_ALL: list[Migration] = [Cgroup(), Containerd(), StaticPods(), KubeProxy()]
MIGRATIONS = {migration.name: migration for migration in _ALL}
_BY_NAME: dict[str, object] = dict(MIGRATIONS)
CLUSTER_PARTS = {name: migration for name, migration in _BY_NAME.items() if isinstance(migration, ClusterPart)}
REPORT_PARTS = {name: migration for name, migration in _BY_NAME.items() if isinstance(migration, ReportPart)}


def cluster_parts(names: list[str]) -> list[ClusterPart]:
    return [CLUSTER_PARTS[name] for name in names if name in CLUSTER_PARTS]
