"""kube-proxy off IPVS."""

import contextlib
import functools
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ....module_utils.errors import Refusal
from ...api.client import Api
from ...api.objects import PROXY_LABEL
from ...api.reads import Reads
from ...model import foreign
from ...model.edits import Edit
from ...model.facts import HostFacts, NodeFacts
from ...model.findings import Finding
from ...model.nested import Json, dig
from ...model.node import Node, Operation
from ...model.reading import Reading
from ...model.rehearsal import Rehearsal
from ...model.settings import Settings
from ...model.target import Target
from ...model.work import Action, Change, Disruption
from ..parts import Job, Parts, Preparation
from ..protocol import ClusterPart, Course, Migration, Remedy, ReportPart
from . import bundled, calico, checks, choice, config, daemon_sets, flags, host_files, merge, origins, parts, surroundings, switch

_FOR_KUBESPRAY = {
    "nftables": [
        "# Kubespray refuses that mode before 2.28. It cannot carry nftables.masqueradeAll or conntrack.tcpBeLiberal.",
        "# Leave the next line out if you set it already. Empty, it would mean the primary address alone.",
        f"kube_proxy_nodeport_addresses: {json.dumps(config.ALL_ADDRESSES)}",
        "# With Calico from 3.32 and Kubespray from 2.29 on. The default, Disabled, would put Felix on iptables. Keep Enabled if you have it.",
        "calico_nftable_mode: Auto",
    ],
    "iptables": ["# Kubespray cannot carry iptables.localhostNodePorts, so its next upgrade opens NodePorts on 127.0.0.1."],
}


class KubeProxy(Migration, ClusterPart, ReportPart):
    name = "kube_proxy"
    label = "kube-proxy"
    disruption = Disruption.DRAIN
    is_in_every_snapshot = True
    lists = ("daemonsets", "kube-proxy", "services")
    # A node's mode is chosen by a label.
    needs_api = True
    decide = staticmethod(choice.choose)
    state = staticmethod(checks.state)
    dry_runs = staticmethod(switch.dry_runs)

    def describe(self, reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
        own = host_files.describe(reading)
        facts["proxy"] = {**facts["proxy"], "own_installation": own, "diffs": host_files.diffs(reading), "mode_files": []}
        if own and not own["unsupported"]:
            facts["proxy"]["mode_files"] = [edit.path for edit in host_files.edits(reading, "nftables", liberal_tcp=False)]

    def describe_cluster(self, reads: Reads, services: list[Json], hosts: dict[str, Json]) -> Json:
        return surroundings.describe(reads, services)

    def renew_cluster(self, reads: Reads, earlier: Json, hosts: dict[str, Json]) -> Json:
        return {"kube_proxy": daemon_sets.describe(reads.api)}

    def findings(self, target: Target, is_pending: bool) -> Iterable[Finding]:
        if is_pending and (reason := bundled.theirs(target.facts["distribution"]["name"])):
            return [target.finding("kube_proxy.installation_unsupported", f"{reason} to {checks.goal(target)}")]
        return checks.findings(target, is_pending)

    def rollback_findings(self, target: Target, goal: str | None) -> Iterable[Finding]:
        return checks.switch_findings(target, goal) if checks.installation(target).get("mode") else ()

    def cluster_findings(
        self, cluster: Json, settings: Settings, decision: Any, action: Action, changes: list[Change]
    ) -> Iterator[Finding]:
        yield from checks.cluster_findings(cluster, settings, decision, action == "migrate" and bool(changes))
        for mode in sorted({str(change.goal) for change in changes}):
            yield from decision.against.get(mode, [])

    def course(self, target: Target) -> Course:
        mode, configured = checks.mode(target), checks.installation(target).get("mode")
        current = configured if mode == daemon_sets.NO_PROXY else mode
        # A restore or a rollback of a repair puts the files back, and so arrives at their mode.
        if not target.interrupted or target.interrupted.action == "migrate":
            current = checks.unwanted_next_mode(target) or current
        return Course(current, checks.goal(target), target.origin_of(self.name) or configured, origins.can_roll_back(target))

    def change(self, target: Target, action: Action, change: Change) -> Change:
        installation = checks.installation(target)
        floor = origins.new_floor(target, action, change)
        felix = calico.on_node(target.cluster, target.name)
        return replace(
            change,
            origin=floor or change.origin,
            details=parts.Details(installation.get("kind"), installation.get("metrics_port"), floor, bool(felix and felix.mode == "Auto")),
            approved=[installation.get("digest"), change.goal],
            leaving_pods=tuple(daemon_sets.RESIDENT_IDS),
        )

    def edits(self, facts: HostFacts) -> Any:
        return facts["proxy"]["own_installation"]

    def preparation(self, job: Job) -> Preparation:
        return parts.preparation(job)

    def verify(self, job: Job, facts: HostFacts) -> Iterator[str]:
        return parts.verify(job, facts)

    def parts(self, job: Job, reading: Reading) -> Parts:
        return parts.of_switch(job, reading)

    def after_rollback(self, api: Api, settings: Settings) -> None:
        merge.undo_unused_split(api, settings.verify_timeout)

    def finalize_seconds(self, cluster: Json, changes: list[Change], batch_size: int) -> int:
        is_split = dig(cluster, "kube_proxy", "kind") == "daemon_set" and (changes or dig(cluster, "kube_proxy", "split"))
        return merge.assumed_seconds(len(foreign.own(cluster["nodes"])), batch_size) if is_split else 0

    def finalize_cluster(self, api: Api, settings: Settings, check_mode: bool) -> str:
        if not merge.merge(api, settings.verify_timeout, check_mode, int(settings.batch_size), settings.waivers):
            return ""
        return "kube-proxy is one DaemonSet again, in the new mode\n"

    def finalize_node(self, node: Node, facts: HostFacts, run: str) -> list[Operation]:
        if not facts["proxy"]["own_installation"] or not origins.awaits_finalize(facts["journal"]):
            return []
        return [
            Operation("Note that kube-proxy's switch is finalized", "note_origin", {"run": run, "migration": self.name, "origin": None})
        ]

    def runs(self, target: Target) -> Json:
        return {self.name: checks.mode(target)}

    def more_diffs(self, target: Target, change: Change) -> list[str]:
        proxy, goal = checks.installation(target), str(change.goal)
        diffs = [] if target.facts["proxy"]["forwarding_persisted"] else [parts.FORWARDING.diff()]
        if proxy.get("kind") != "daemon_set":
            return diffs + list(target.facts["proxy"]["diffs"].get(goal, []))
        if proxy["unsupported"] or proxy["config_text"] is None:
            return [*diffs, f"+++ ConfigMap kube-system/{daemon_sets.second_name(goal)} (content not known)\n"]
        return [*diffs, _config_diff(proxy["config_map"], proxy["config_text"], goal, target.decisions["kube_proxy"].liberal_tcp)]

    def more_edits(self, reading: Reading, settings: Settings) -> list[tuple[str | None, Edit]]:
        edits: list[tuple[str | None, Edit]] = [] if reading.facts["proxy"]["forwarding_persisted"] else [(None, parts.FORWARDING)]
        liberal_tcp = config.needs_liberal_tcp([reading.facts["system"]["kernel"]])
        for mode in config.MODES if reading.facts["proxy"]["own_installation"] else ():
            with contextlib.suppress(Refusal):
                edits += [(mode, edit) for edit in host_files.edits(reading, mode, liberal_tcp)]
        return edits

    def gaps(self, node: NodeFacts) -> list[str]:
        return ["has no kube-proxy"] if node["labels"].get(PROXY_LABEL) == daemon_sets.NO_PROXY else []

    def status(self, api: Api) -> Json | None:
        proxy = daemon_sets.describe(api)
        if damage := dig(proxy, "split_damage"):
            return {"mode": None, "split": None, "summary": f"kube-proxy's state is unknown: {damage}", "awaiting_finalize": False}
        if not proxy or not proxy["mode"]:
            return None
        summary = f"kube-proxy is one DaemonSet, in {proxy['mode']} mode."
        if proxy["split"]:
            summary = f"kube-proxy is split into two DaemonSets, for {proxy['mode']} and {proxy['split']}, until finalize."
        return {"mode": proxy["mode"], "split": proxy["split"], "summary": summary, "awaiting_finalize": bool(proxy["split"])}

    def measurements(self, facts: Json, run: str) -> Json:
        last_switch: Json = dig(facts, "proxy", "last_switch", default={})
        return last_switch if last_switch.get("run") == run else {}

    def remedy(self, wanted: str | None, hosts: list[Json], settings: Settings) -> Remedy:
        if wanted not in config.MODES:
            return Remedy()
        kubeadm = ["---", "apiVersion: kubeproxy.config.k8s.io/v1alpha1", "kind: KubeProxyConfiguration", f"mode: {wanted}"]
        if wanted == "nftables":
            kubeadm.append("# Also copy nodePortAddresses, nftables and conntrack from the ConfigMap kube-proxy.")
        return Remedy([f"kube_proxy_mode: {wanted}", *_FOR_KUBESPRAY.get(wanted, [])], kubeadm)


@functools.lru_cache(maxsize=8)
def _config_diff(config_map: str | None, text: str, mode: str, liberal_tcp: bool) -> str:
    if not config_map:
        name = f"DaemonSet kube-system/{daemon_sets.ORIGINAL}, as {daemon_sets.second_name(mode)} until finalize"
        return Edit(name, text.encode(), flags.shown(flags.in_container({"args": text.split()}, mode, liberal_tcp)).encode()).diff()
    name = f"ConfigMap kube-system/{config_map}, as {daemon_sets.second_name(mode)} until finalize"
    return Edit(name, text.encode(), config.to_mode(text, mode, liberal_tcp).encode()).diff()
