"""The migrations that refit has. The roll, the plan and the reports know them only from here."""

from .cgroup.migration import Cgroup
from .containerd.migration import Containerd
from .kube_proxy.migration import KubeProxy
from .protocol import Migration
from .static_pods.migration import StaticPods

# In the order of the reports.
_ALL: list[Migration] = [Cgroup(), Containerd(), StaticPods(), KubeProxy()]
MIGRATIONS = {migration.name: migration for migration in _ALL}
