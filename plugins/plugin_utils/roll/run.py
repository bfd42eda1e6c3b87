"""What a run remembers between its tasks. Each task is a fork, so this lives in files, in a folder that only this run can read."""

import contextlib
import fcntl
import hashlib
import os
import pickle
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils.errors import RefitError
from ..api import client, lock
from ..migrations.steps import Direction, Slot, Step
from ..model.facts import HostFacts
from ..model.findings import explained
from ..model.progress import Progress
from ..model.settings import Settings
from ..model.work import Failure, FailureState, NodeWork
from ..plan.batches import Candidate
from .ledger import Ledger

Script = dict[Slot, list[Step]]


@dataclass(repr=False)
class HostState:
    # With the host's own values, or why they cannot be used.
    settings: Settings | None = None
    settings_error: str | None = None
    # The latest inspection, or why there is none.
    facts: HostFacts | None = None
    inspection_error: str = "it was not inspected"
    needs_inspection: bool = False

    work: NodeWork | None = None
    candidate: Candidate | None = None
    is_canary: bool = False
    # When its turn began.
    started: float | None = None
    # The node's steps hold its files and the Secrets of its static Pods, so they are dropped when it is done.
    scripts: dict[Direction, Script] = field(default_factory=dict)
    baseline: Progress | None = None
    etcd_snapshot: str | None = None
    # As refit has last read it or caused it.
    boot_id: str | None = None

    # Where a failure would leave the node now, and whether it would be restored from there.
    failure_state: FailureState = "untouched"
    may_restore: bool = False
    failure: Failure | None = None
    is_left_out: bool = False
    is_finished: bool = False
    # Whether its Node was deleted during the run.
    is_gone: bool = False
    # What its checks could not prove.
    notes: list[str] = field(default_factory=list)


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

    # From the plan.
    is_online: bool = True
    needs_lock: bool = False
    batches: list[list[str]] = field(default_factory=list)
    batch_size: int = 1
    # By Node name.
    costs: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    # The Nodes that need no migration.
    done: list[str] = field(default_factory=list)
    # The Node of each host that is one.
    node_of: dict[str, str] = field(default_factory=dict)
    etcd_snapshot_host: str | None = None
    # Why the order ends before the plan does.
    planned_stop: str | None = None
    # The digests that the Nodes are to remember, the Nodes to steer Pods away from, and those that an earlier run has left so.
    to_note: dict[str, dict[str, str]] = field(default_factory=dict)
    to_steer: list[str] = field(default_factory=list)
    left_steered: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, folder: str | Path) -> "Run":
        run: Run = pickle.loads(Path(folder, "run").read_bytes())
        return run

    def save(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        _write(self.folder / "run", self)

    def state_of(self, host: str) -> HostState:
        path = self._file_of(host)
        return pickle.loads(path.read_bytes()) if path.exists() else HostState()

    def save_state(self, host: str, state: HostState) -> None:
        _write(self._file_of(host), state)

    @property
    def ledger(self) -> Ledger:
        path = self.folder / "ledger"
        return pickle.loads(path.read_bytes()) if path.exists() else Ledger()

    @contextlib.contextmanager
    def editing_ledger(self) -> Iterator[Ledger]:
        with self.alone("ledger"):
            ledger = self.ledger
            yield ledger
            _write(self.folder / "ledger", ledger)

    @contextlib.contextmanager
    def alone(self, name: str) -> Iterator[None]:
        """Lets one task at a time into the blocks of this name."""
        with open(self.folder / f"{name}.lock", "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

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
        return self.folder / "report.json"

    @property
    def opening_snapshot(self) -> Path:
        return self.folder / "snapshot.json"

    @property
    def timeline(self) -> Path:
        return self.folder / "timeline"

    def api(self, patience: float) -> contextlib.AbstractContextManager[client.Api]:
        return client.connect(self.settings.kubeconfig, self.settings.context, patience, str(self.folder))

    def keeping_lock(self, api: client.Api) -> contextlib.AbstractContextManager[None]:
        """Short tasks take turns at renewing it, by the age of a file."""
        if not self.needs_lock:
            return contextlib.nullcontext()
        marker = self.folder / "renewed"
        is_due = not marker.exists() or time.time() - marker.stat().st_mtime > lock.RENEW_AFTER
        if is_due:
            marker.touch()
        return lock.kept(api, self.holder, is_due)

    @contextlib.contextmanager
    def recording_errors(self) -> Iterator[None]:
        """Keeps an error of the whole run for the report. Its task must not fail the hosts, or nobody would release the lock."""
        try:
            yield
        except Exception as error:
            cause = explained(error) if isinstance(error, RefitError) else repr(error)
            with self.editing_ledger() as ledger:
                ledger.error = ledger.error or f"The run could not go on: {cause}"
            raise

    def _file_of(self, host: str) -> Path:
        return self.folder / f"host-{hashlib.sha256(host.encode()).hexdigest()}"


def new_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}"


def _write(path: Path, value: object) -> None:
    partial = path.with_name(f"{path.name}.new")
    partial.write_bytes(pickle.dumps(value))
    os.replace(partial, path)
