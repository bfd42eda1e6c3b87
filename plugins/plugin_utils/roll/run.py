"""What a run remembers between its tasks. Each task is a fork, so this lives in files, sealed for this run."""

import contextlib
import fcntl
import hashlib
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils.errors import RefitError
from ..api import approvals, client, lock
from ..api.storage import Storage
from ..migrations.parts import Parts
from ..model.facts import HostFacts
from ..model.findings import explained
from ..model.plan_record import PlanRecord
from ..model.progress import Progress
from ..model.reading import Reading
from ..model.settings import Settings
from ..model.wording import printable
from ..model.work import Failure, NodeWork
from ..plan.batches import Candidate
from . import sealed
from .ledger import Ledger


@dataclass(repr=False)
class HostState:
    # With the host's own values, or why they cannot be used.
    settings: Settings | None = None
    settings_error: str | None = None
    # The latest inspection, or why there is none.
    facts: HostFacts | None = None
    inspection_error: str = "it was not inspected"
    needs_inspection: bool = False

    # From the plan, with the facts on which it rests.
    work: NodeWork | None = None
    assessed: HostFacts | None = None
    candidate: Candidate | None = None
    is_canary: bool = False

    # How many of its steps have ended, and when the first after staging began. All times here are of the monotonic clock.
    position: int = 0
    started: float | None = None
    # What its migrations add to those steps, and to a restore.
    parts: Parts = field(default_factory=Parts)
    way_back: Parts = field(default_factory=Parts)
    # The latest reading, its time, and the files in it that are as they were before the run.
    reading: Reading | None = None
    read_at: float = 0
    put_back: list[str] = field(default_factory=list)
    # The Node's annotation as refit has last seen or written it, with the baseline.
    record: Progress | None = None
    # The UIDs of the Pods that the drain has left, since they tolerate the cordon.
    staying: set[str] = field(default_factory=set)
    evicted: set[str] = field(default_factory=set)
    # Of the boot that refit has caused or checked.
    boot_id: str | None = None
    # The Lease's last renewal by the kubelet that refit has stopped, and whether the node has had its soak before the uncordon.
    last_renewal: str | None = None
    has_soaked: bool = False
    # What its checks could not prove.
    notes: list[str] = field(default_factory=list)
    # What its reboot has changed, besides what it needs.
    after_reboot: list[str] = field(default_factory=list)

    # How its attempt has ended. A node that is put off may have another.
    is_put_off: bool = False
    has_run_a_hook: bool = False
    is_finished: bool = False
    failure: Failure | None = None
    # Whether its Node was deleted during the run.
    is_gone: bool = False

    @property
    def known(self) -> HostFacts:
        """The facts of a node that has been read."""
        if not self.facts:
            raise RefitError(self.inspection_error)
        return self.facts


@dataclass
class Run:
    folder: Path
    id: str
    holder: str
    command: str
    settings: Settings
    # The inventory names. A role in the user's own play sees one batch, which is then `given_batch`.
    hosts: list[str]
    forks: int
    check_mode: bool = False
    given_batch: bool = False
    has_limit: bool = False
    # For a role: the file in which the play's batches keep what they share, and whether this is the last of them.
    play_file: Path | None = None
    is_last_batch: bool = True
    # The text of a control-plane host's admin.conf, where the controller has no credentials.
    borrowed_kubeconfig: str | None = field(default=None, repr=False)

    # From the plan.
    is_online: bool = True
    needs_lock: bool = False
    batches: list[list[str]] = field(default_factory=list)
    # The nodes that may start in this run, in the order in which they are offered room.
    order: list[str] = field(default_factory=list)
    batch_size: int = 1
    # By Node name.
    costs: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    # The Nodes that need no migration.
    done: list[str] = field(default_factory=list)
    # Those that an earlier run has left out of service.
    held: set[str] = field(default_factory=set)
    storage: Storage = field(default_factory=Storage)
    # The Node of each host that is one.
    node_of: dict[str, str] = field(default_factory=dict)
    # Why the order ends before the plan does.
    planned_stop: str | None = None
    # The plan that the cluster is to remember, and why the approval lets only unfinished nodes start.
    to_remember: tuple[approvals.Role, PlanRecord] | None = None
    refusal: str | None = None
    # The Nodes to steer Pods away from, and those that an earlier run has left so.
    to_steer: list[str] = field(default_factory=list)
    left_steered: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, folder: str | Path) -> "Run":
        run: Run = sealed.read(Path(folder, "run"))
        return run

    def save(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        sealed.write(self.folder / "run", self)

    def state_of(self, host: str) -> HostState:
        return sealed.read(self._file_of(host)) or HostState()

    def save_state(self, host: str, state: HostState) -> None:
        sealed.write(self._file_of(host), state)

    @property
    def ledger(self) -> Ledger:
        return sealed.read(self.folder / "ledger") or Ledger()

    @contextlib.contextmanager
    def editing_ledger(self) -> Iterator[Ledger]:
        with self.alone("ledger"):
            ledger = self.ledger
            yield ledger
            sealed.write(self.folder / "ledger", ledger)

    @contextlib.contextmanager
    def alone(self, name: str) -> Iterator[None]:
        """Lets one task at a time into the blocks of this name."""
        with open(self.folder / f"{name}.lock", "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @property
    def is_rolling(self) -> bool:
        return self.command in ("migrate", "rollback") and not self.check_mode

    @property
    def has_failed(self) -> bool:
        return self.ledger.has_failed(self.settings.max_restored)

    def waivers_of(self, node: str) -> dict[str, str]:
        host = next((host for host, name in self.node_of.items() if name == node), "")
        return self.settings.of(host).waivers

    def stop(self, reason: str) -> None:
        with self.editing_ledger() as ledger:
            ledger.stop_reason = ledger.stop_reason or reason

    @property
    def opening_report(self) -> Path:
        return self.folder / "report"

    @property
    def opening_snapshot(self) -> Path:
        return self.folder / "snapshot"

    @property
    def timeline(self) -> Path:
        return self.folder / "timeline"

    def api(self, patience: float) -> contextlib.AbstractContextManager[client.Api]:
        return client.connect(self.settings.kubeconfig, self.settings.context, patience, str(self.folder), self.borrowed_kubeconfig)

    def keeping_lock(self, api: client.Api) -> contextlib.AbstractContextManager[None]:
        """Keeps the Lease renewed during the block. A file's age tells a short task whether another has just done so."""
        if not self.needs_lock:
            return contextlib.nullcontext()
        marker = self.folder / "renewed"
        is_due = not marker.exists() or not 0 <= time.time() - marker.stat().st_mtime <= lock.RENEW_AFTER
        if is_due:
            marker.touch()
        return lock.kept(api, self.holder, is_due)

    @contextlib.contextmanager
    def recording_errors(self) -> Iterator[None]:
        """Keeps an error of the whole run for the report. Its task must not fail the hosts, or nobody would release the lock."""
        try:
            yield
        except Exception as error:
            with self.editing_ledger() as ledger:
                ledger.error = ledger.error or f"The run could not go on: {cause_of(error)}"
            raise

    def _file_of(self, host: str) -> Path:
        return self.folder / f"host-{hashlib.sha256(host.encode()).hexdigest()}"


def new_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}"


def cause_of(error: Exception) -> str:
    """Returns one line for the operator. A node's or a cluster's words in it cannot steer the terminal."""
    if isinstance(error, RefitError):
        return printable(explained(error))
    return printable(f"the controller has met an error, {type(error).__name__}: {error}")
