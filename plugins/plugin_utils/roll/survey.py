"""Takes a snapshot. The cluster's half comes from paged lists, with no request per node or per Pod. Only the kubelets are asked one by one."""

import time
from collections.abc import Collection, Iterable
from pathlib import Path

from ...module_utils.errors import RefitError
from ..api import lock, machines, nodes, objects, storage, summaries, symptoms, workloads
from ..api.budgets import Budgets, disruptions_allowed, room
from ..api.client import Api
from ..api.discovery import Discovery
from ..api.drain_costs import DrainCosts
from ..api.reads import Reads
from ..migrations.registry import CLUSTER_PARTS, cluster_parts
from ..model import per_host
from ..model.facts import KubeletAnswer, Snapshot
from ..model.folding import not_inspected
from ..model.hosts import match
from ..model.nested import Json
from ..model.settings import Settings
from ..model.storage import Check
from ..plan import snapshots
from ..report import timeline
from ..upgrade import kubelet_pages, scan
from ..upgrade.survey import Survey
from .run import Run

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def take_snapshot(run: Run, tolerated: type[RefitError], earlier: Snapshot | None = None, only: Collection[str] | None = None) -> Snapshot:
    """Uses the hosts' latest inspections. A tolerated error of the API is recorded in the place of the cluster's facts.

    An `earlier` snapshot supplies the other hosts. With `only`, it also supplies all of the cluster but those Nodes.
    """
    own: dict[str, Json] = {}
    for host in run.hosts:
        state = run.state_of(host)
        own[host] = dict(state.facts or {"error": state.inspection_error})
    hosts = {**earlier["hosts"], **own} if earlier else own
    try:
        with run.api(patience=10) as api:
            if earlier and only is not None and "error" not in earlier["cluster"]:
                cluster = _renewed(api, earlier["cluster"], only, own, run.settings.migrations)
            else:
                cluster = of_cluster(api, hosts, run.settings.migrations, run.settings.storage_checks)
    except tolerated as error:
        cluster = {"error": str(error)}
    snapshot: Snapshot = {
        "format": snapshots.FORMAT,
        "taken": timeline.moment(time.time()),
        "migrations": run.settings.migrations,
        "settings": {name: getattr(run.settings, name) for name in snapshots.FIXED_SETTINGS},
        "host_settings": {host: per_host.portable(run.settings, host) for host in run.settings.by_host},
        "controller_boot_id": _BOOT_ID.read_text(encoding="ascii").strip() if _BOOT_ID.exists() else None,
        "hosts": hosts,
        "cluster": cluster,
        "kubelets": {},
        "scan": earlier["scan"] if earlier else of_scripts(run.settings),
    }
    # A run that changes something has to see the host itself.
    if run.command == "assess" and "error" not in cluster:
        snapshot["kubelets"] = _of_kubelets(run, snapshot)
    return snapshot


def _of_kubelets(run: Run, snapshot: Snapshot) -> dict[str, KubeletAnswer]:
    of_the_match = match(snapshot, run.settings)[1]
    # These may be the credentials of another cluster.
    if any(item.id == "cluster.no_host_matches" for item in of_the_match):
        return {}
    with run.api(patience=10) as api:
        return kubelet_pages.ask(api, not_inspected(of_the_match))


def of_scripts(settings: Settings) -> Json | None:
    return scan.of(settings.scan_paths, settings.report_dir) if settings.scan_paths else None


def of_cluster(api: Api, hosts: dict[str, Json] | None = None, migrations: Collection[str] = (), checks: Iterable[Check] = ()) -> Json:
    """Returns the cluster's facts, in which `unread` names what these credentials may not read."""
    reads, discovery, hosts = Reads(api), Discovery(api), hosts or {}
    cluster: Json = {"version": api.get("/version")["gitVersion"], "uid": None, "lock": None, "nodes": {}}
    with reads.attempt("namespaces"):
        cluster["uid"] = api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    with reads.attempt("leases"):
        cluster["lock"] = lock.status(api)["holder"]
    with reads.attempt("nodes"):
        cluster["nodes"] = nodes.describe_all(api)
    budgets = list(reads.items("/apis/policy/v1/poddisruptionbudgets"))
    costs, census = DrainCosts(cluster["nodes"]), symptoms.Census(api.now)
    survey = Survey(
        reads,
        [jvm["container_id"] for facts in hosts.values() for jvm in facts.get("jvms") or [] if jvm.get("container_id")],
        costs.volumes(reads.items("/api/v1/persistentvolumes", is_optional=True)),
        costs.jobs(reads.items("/apis/batch/v1/jobs", is_optional=True)),
    )
    services = list(survey.services())
    for name, part in CLUSTER_PARTS.items():
        cluster.update(part.describe_cluster(reads, services, hosts if name in migrations else {}))
    return {
        **cluster,
        "verifies_tls": api.connection.verifies_tls,
        "pods": summaries.of_pods(census.pods(costs.pods(survey.pods())), budgets),
        "drain_costs": costs.by_node(),
        "workloads": dict(census.by_node),
        "budgets": disruptions_allowed(budgets),
        "budget_room": room(budgets),
        "storage": storage.describe(api, checks, discovery),
        "health_checks": machines.health_checks(api, discovery),
        "daemon_sets": sorted(objects.full_name(daemon_set) for daemon_set in survey.daemon_sets()),
        "upgrade": survey.finish(),
        "unread": reads.unread,
    }


def _renewed(api: Api, earlier: Json, names: Collection[str], hosts: dict[str, Json], migrations: Collection[str]) -> Json:
    """Returns the cluster's facts with all that decides about these Nodes read again."""
    reads, described = Reads(api), {}
    for name, availability in nodes.availability(api).items():
        node = (
            nodes.describe_one(api, name) if name in names or name not in earlier["nodes"] else {**earlier["nodes"][name], **availability}
        )
        if node:
            described[name] = node
    budgets, pods = Budgets(api), [pod for name in names for pod in workloads.pods_on(api, name)]
    cluster = {**earlier, "nodes": described, "lock": lock.status(api)["holder"]}
    for key, fresh in (("pods", budgets.summarize(pods)), ("workloads", symptoms.by_node(pods, api.now))):
        cluster[key] = {**{name: value for name, value in earlier[key].items() if name not in names}, **fresh}
    cluster["budgets"] = {**earlier["budgets"], **budgets.allowed()}
    cluster["budget_room"] = {**earlier["budget_room"], **budgets.room()}
    for part in cluster_parts(list(migrations)):
        cluster.update(part.renew_cluster(reads, earlier, hosts))
    return {**cluster, "unread": {**earlier["unread"], **reads.unread}}
