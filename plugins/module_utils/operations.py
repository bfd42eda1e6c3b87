"""All that the controller can ask of a node. One visit carries several operations, in order."""

import contextlib
import fcntl
import os
from typing import Any, Callable, Dict, Iterator, List

from . import changes, etcd, journal, pod_network, restore, sandboxes, selinux, services
from .containerd import dumps, packages, pulls, release, staging
from .errors import RefitError, failure
from .host import Host
from .probes import node
from .proxy import baseline, cleanup, felix, own_installation
from .reboot import comparison, table

Json = Dict[str, Any]

# Each takes the host, `check_mode` and its own arguments.
WITH_CHECK_MODE: Dict[str, Callable[..., Json]] = {
    "read": lambda host, check_mode, **arguments: node.read(host, **arguments),
    "write": changes.apply,
    "restore": restore.restore,
    "prune": restore.prune,
    "release": lambda host, check_mode, **options: release.ensure(host, options, check_mode),
    "unstage": staging.unstage,
    "selinux_rule": selinux.add_rule,
}
# Each takes the host and its own arguments. Check mode skips them.
WITHOUT_CHECK_MODE: Dict[str, Callable[..., Json]] = {
    "note_origin": journal.note_origin,
    "reboot_keep": table.keep,
    "reboot_baseline": comparison.take,
    "reboot_check": comparison.check,
    "reboot_compare": comparison.compare,
    "put_back": restore.put_back,
    "stop": services.stop,
    "start": services.start,
    "restart_runtime": services.restart_runtime,
    "restart_kubelet": services.restart_kubelet,
    "package_lock_wait": packages.wait_for_lock,
    "dump_configs": dumps.take,
    "note_proof": dumps.note_proof,
    "etcd_snapshot": lambda host: etcd.take_snapshot(host, {"path": None}, check_mode=False),
    "etcd_wait": lambda host, **options: etcd.wait_until_healthy(host, options),
    "static_pods_wait": sandboxes.wait_until_running,
    "pull_baseline": pulls.take,
    "pull_compare": pulls.compare,
    "pod_network_baseline": pod_network.take,
    "pod_network_compare": pod_network.compare,
    "proxy_baseline": baseline.take,
    "proxy_compare": baseline.compare,
    "proxy_clean_up": cleanup.clean_up,
    "felix_wait": felix.wait_until_followed,
    "proxy_stop": own_installation.stop,
    "proxy_start": own_installation.start,
}
_ONLY_WAIT_OR_READ = (
    "read",
    "put_back",
    "etcd_wait",
    "felix_wait",
    "package_lock_wait",
    "static_pods_wait",
    "proxy_compare",
    "pull_compare",
    "pod_network_compare",
    "reboot_check",
    "reboot_compare",
)
_VISIT_LOCK = "/run/refit.lock"


def visit(root: str, operations: List[Json]) -> Json:
    """Returns the `results` up to the first operation that fails, and that one's `error`."""
    results = []
    try:
        host = Host(root)
        with _one_at_a_time(host, operations):
            for operation in operations:
                results.append(perform(host, operation))
    except (RefitError, OSError) as error:
        return {"results": results, "error": failure(error)}
    return {"results": results}


def perform(host: Host, operation: Json) -> Json:
    name, arguments = operation["name"], operation["arguments"]
    if name in WITH_CHECK_MODE:
        return WITH_CHECK_MODE[name](host, check_mode=operation["check_mode"], **arguments)
    return {} if operation["check_mode"] else WITHOUT_CHECK_MODE[name](host, **arguments)


@contextlib.contextmanager
def _one_at_a_time(host: Host, operations: List[Json]) -> Iterator[None]:
    """Waits for any other visit that changes the node. One whose connection was lost may still run, and a restore must come after it."""
    if not host.is_live or all(operation["check_mode"] or operation["name"] in _ONLY_WAIT_OR_READ for operation in operations):
        yield
        return
    with open(os.open(host.locate(_VISIT_LOCK), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
