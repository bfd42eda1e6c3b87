"""The base of the roles' private actions, which read the run's state from the roles' own variables."""

import contextlib
import json
import time
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ...module_utils.errors import RefitError
from ..api import client, facts
from ..migrations.static_pods import sources
from ..model.nested import Json, dig
from ..plan import snapshots
from ..report import files, terminal, timeline
from ..upgrade import scan
from .action import ApiAction, plain


class RollAction(ApiAction):
    def state(self, name: str, host: str | None = None) -> Any:
        """A registered result or a fact, by its name without `_refit`."""
        variables = self.variables if host is None else self.variables["hostvars"][host]
        return plain(variables.get(f"_refit{name}"))

    @property
    def settings(self) -> Json:
        return dict(self.state("")["settings"])

    @property
    def holder(self) -> str:
        return str(self.state("")["holder"])

    @property
    def hosts(self) -> list[str]:
        """A role in the user's own play sees one batch at a time."""
        return list(plain(self.variables["ansible_play_batch" if self.state("")["given_batch"] else "ansible_play_hosts_all"]))

    @property
    def opening_report(self) -> Path:
        """Kept out of the variables, which Ansible copies into every task."""
        return Path(self.scratch, f"refit-{self.state('')['run']}.json")

    @property
    def timeline_file(self) -> Path:
        return self.opening_report.with_suffix(".timeline")

    def note_phase(self, node: str, phase: str) -> None:
        timeline.record(self.timeline_file, node, phase, time.time())

    def api(self, patience: float = 60) -> contextlib.AbstractContextManager[client.Api]:
        return client.connect(self.settings["kubeconfig"], self.settings["context"], patience, self.scratch)

    def take_snapshot(self, tolerated: type[RefitError] = client.ApiUnreachable) -> Json:
        """A tolerated error of the API is recorded in the place of the cluster's facts."""
        results = {host: self.state("_node", host) for host in self.hosts}
        hosts = {
            host: dig(result, "node") or {"error": dig(result, "msg", default="it was not inspected")} for host, result in results.items()
        }
        jvms = [jvm["container_id"] for node in hosts.values() for jvm in node.get("jvms") or [] if jvm.get("container_id")]
        try:
            with self.api(patience=10) as api:
                cluster = {
                    **facts.collect(api, jvms),
                    "sources": sources.for_snapshot(api, hosts) if "static_pods" in self.settings["migrations"] else {},
                }
        except tolerated as error:
            cluster = {"error": str(error)}
        return {
            "format": snapshots.FORMAT,
            "taken": timeline.moment(time.time()),
            "migrations": self.settings["migrations"],
            "settings": {name: self.settings[name] for name in snapshots.FIXED_SETTINGS},
            "controller_boot_id": _controller_boot_id(),
            "hosts": hosts,
            "cluster": cluster,
            "scan": self.scan(),
        }

    def scan(self) -> Json | None:
        return scan.of(self.settings["scan_paths"], self.settings["report_dir"]) if self.settings["scan_paths"] else None

    def publish(self, report: Json, snapshot: Json) -> None:
        files.write(self.settings["report_dir"], report, snapshot)
        self.say(terminal.render(report, self.settings["report_dir"]))

    def say(self, text: str) -> None:
        Display().display(text)


def read_json(path: Path) -> Json:
    return dict(json.loads(path.read_text(encoding="utf-8")))


def _controller_boot_id() -> str | None:
    path = Path("/proc/sys/kernel/random/boot_id")
    return path.read_text(encoding="ascii").strip() if path.exists() else None
