"""Reading a saved snapshot. docs/assess.md has the format."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

from ...module_utils.distributions import plain
from ...module_utils.errors import RefitError
from ...module_utils.runtimes import containerd
from ..api import objects, storage
from ..formats import limits
from ..migrations.registry import MIGRATIONS
from ..model import per_host
from ..model.facts import Snapshot
from ..model.nested import Json, dig
from ..model.settings import Settings

FORMAT = 1
# Several times what 5,000 Nodes need.
_MAX_BYTES = 1 << 30
# A node's edits are worked out while its files are at hand, so a snapshot holds them for one value of these.
FIXED_SETTINGS = ("containerd_version", "containerd_config_version", "single_process_oom_kill")
# How the reasons end for which the kubelet, too, passes over a file.
_CERTAIN_SKIPS = ("is no Pod manifest", "gives its Pod no name", "is larger than the kubelet reads", "only the first counts")


def load(path: str, migrations: list[str]) -> Snapshot:
    try:
        if Path(path).stat().st_size > _MAX_BYTES:
            raise limits.too_large(f"refit_snapshot {path}", f"{_MAX_BYTES >> 30} GiB")
        snapshot = limits.load_json(f"refit_snapshot {path}", Path(path).read_bytes())
    except OSError as error:
        raise RefitError(f"refit_snapshot cannot be read: {error}") from None
    except ValueError as error:
        raise RefitError(f"refit_snapshot {path} is not JSON: {error}") from None
    if (found := dig(snapshot, "format")) not in (None, FORMAT):
        raise RefitError(f"refit_snapshot {path} has format {found}, and this release reads format {FORMAT}")
    if not found or not all(isinstance(snapshot.get(key), dict) for key in ("hosts", "cluster")):
        raise RefitError(f"refit_snapshot {path} is no snapshot. Name the snapshot.json that assess writes beside its reports")
    with naming_bad_fields(path):
        _upgrade(snapshot)
        for name in migrations:
            if not MIGRATIONS[name].is_in_every_snapshot and name not in snapshot["migrations"]:
                raise RefitError(f"refit_snapshot {path} was taken without {name}, so it lacks facts. Leave it out of refit_migrations")
    return cast(Snapshot, snapshot)


def _upgrade(snapshot: Json) -> None:
    """Adds the fields that came later, so that no check has to know which release took a snapshot."""
    hosts = [facts for facts in snapshot["hosts"].values() if "error" not in facts]
    if "host_settings" not in snapshot:
        _upgrade_the_first(snapshot, hosts)
    snapshot.setdefault("kubelets", {})
    for facts in hosts:
        _upgrade_host(facts)
    for own in snapshot["host_settings"].values():
        # Up to 0.2.0, one digest stood for all of a host's hooks.
        if "hooks_digest" in own:
            digest = own.pop("hooks_digest")
            own["hook_digests"] = {"hooks": {"hooks.yml": digest}} if digest else {}
    if "error" not in snapshot["cluster"]:
        _upgrade_cluster(snapshot["cluster"])


def _upgrade_host(facts: Json) -> None:
    facts.setdefault("owned_files", [])
    facts["journal"] = {"pruned": [], "floors": {}, "finalized": [], **facts["journal"]}
    facts["proxy"] = {"cni": None, "mode_files": [], "forwarding_undone_by": None, **facts["proxy"]}
    if "runtime" not in facts:
        # No other node could be read before.
        facts["distribution"] = {"name": plain.Plain.NAME, "unit": plain.UNIT, "is_server": False, "stale_files": [], "other_units": []}
        facts["runtime"] = {"name": containerd.Containerd.NAME, "units": [containerd.UNIT], "is_bundled": False}
        facts["runtime"].update(running=None, config=None, config_path=None, pause_images=facts["containerd"].pop("pause_images", []))
        facts["containerd"]["path_files"] = {}
    entry = {"files": [], "lacks": [], "is_foreign": False}
    facts["system"] = {"hook_wants_reboot": False, "stop_seconds": 0, "defaults_to_v1": False, "default_entry": entry, **facts["system"]}
    if "reboot_differences" not in facts["system"]:
        facts["system"]["reboot_differences"] = list(_reboot_differences(facts["system"], facts["kubelet"] or {}))
    if facts["kubelet"]:
        facts["kubelet"].setdefault("driver_files", facts["kubelet"]["config_files"][:1])


def _upgrade_cluster(cluster: Json) -> None:
    cluster.setdefault("daemon_set_images", {})
    for node in cluster.get("nodes", {}).values():
        node.setdefault("progress_damage", None)
        node.setdefault("machine", None)
    if "storage" not in cluster:
        cluster.update(storage=storage.nothing(), budget_room={}, health_checks=[])
        for pod in [pod for pods in cluster.get("pods", {}).values() for pod in pods]:
            is_refused = any(cluster["budgets"][budget] < 1 for budget in pod["budgets"])
            pod.update(owner=None, stateful=pod["workload"].startswith("StatefulSet/"), ready=True, refused=is_refused, operator=None)
            pod.update(priority=0, grace=objects.DEFAULT_GRACE)


def _reboot_differences(system: Json, kubelet: Json) -> Iterator[Json]:
    """Up to 0.2.0, each had a field of its own."""
    if (units := system["not_started_at_boot"]) is None:
        evidence = "systemd did not say whether the kubelet and containerd start at boot"
        yield {"finding": "cgroup.not_started_at_boot", "evidence": evidence, "is_unknown": True}
    elif units:
        yield {"finding": "cgroup.not_started_at_boot", "evidence": f"nothing starts {' or '.join(units)} after a reboot"}
    if system["swap_at_boot"] and kubelet.get("fail_swap_on"):
        yield {"finding": "cgroup.swap_returns", "evidence": f"a boot turns on {', '.join(system['swap_at_boot'])}"}
    for item in system["lost_at_boot"]:
        evidence = f"`{item['line']}` is in force now, and {item['obstacle'] or 'no file sets it at boot'}"
        yield {"finding": "cgroup.lost_at_boot", "evidence": evidence, **({} if item["obstacle"] else item)}


def _upgrade_the_first(snapshot: Json, hosts: list[Json]) -> None:
    """Adds what only 0.1.0 lacks."""
    snapshot["host_settings"] = {}
    for facts in hosts:
        facts["unread_manifests"] = [reason for reason in facts["skipped_manifests"] if not reason.endswith(_CERTAIN_SKIPS)]
        facts["system"].update(lost_at_boot=[], slices_at_boot=[])
        facts["containerd"].update(drop_ins={}, staged={})
        facts["proxy"]["diffs"] = {}
        if facts["kubelet"]:
            facts["kubelet"].update(cgroup_root=None, enforced=None, kubeadms_flag_names=[])
    if "error" in (cluster := snapshot["cluster"]):
        return
    cluster.update(drain_costs={}, workloads={}, calico=None)
    for node in cluster["nodes"].values():
        node.update(history=None, steered=False)
    for pod in [pod for pods in cluster["pods"].values() for pod in pods]:
        pod["workload"] = f"Pod/{pod['name']}"
    for component in cluster["upgrade"]["components"]:
        component["gate_values"] = {}
    if cluster.get("kube_proxy"):
        cluster["kube_proxy"].update(config_map=None, config_text=None, masquerade_bit_flag=None)
    mode = cluster.pop("calico_nftables_mode", None)
    if names := [name for name in cluster["daemon_sets"] if name.endswith(("/calico-node", "/canal"))]:
        felix: Json = {"name": names[0], "version": None, "is_operators": False, "environment": {}, "has_api_address": None}
        cluster["calico"] = {"daemon_sets": [felix], "configurations": [{"name": "default", "nftablesMode": mode}] if mode else None}


def with_fixed_settings(snapshot: Snapshot, settings: Settings, given: Collection[str]) -> Settings:
    """`given` names the variables that the user has set. The others take the snapshot's values."""
    with naming_bad_fields(settings.snapshot):
        recorded = {name: value for name, value in dig(snapshot, "settings", default={}).items() if name in FIXED_SETTINGS}
        by_host = snapshot["host_settings"]
        for name, value in recorded.items():
            if f"refit_{name}" in given and getattr(settings, name) != value and not any(name in own for own in by_host.values()):
                raise RefitError(
                    f"refit_{name} is {getattr(settings, name)}, but the edits in refit_snapshot are for {value}. Unset it, or take a new snapshot"
                )
        of_hosts = {host: replace(settings, **{**recorded, **own}) for host, own in by_host.items()}
        return per_host.combined(replace(settings, **recorded), of_hosts)


@contextlib.contextmanager
def naming_bad_fields(path: str | None) -> Iterator[None]:
    """Turns a missing or mistyped field into an error about the saved file. The checks trust the shape of facts that refit has read."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        if not path:
            raise
        cause = f"lacks the field {error}" if isinstance(error, KeyError) else f"has a field of the wrong kind ({error})"
        raise RefitError(f"refit_snapshot {path} {cause}. Take a new one") from None
