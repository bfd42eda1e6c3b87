"""What a run remembers between its tasks. Each task is a fork, so this lives in files, in a folder that only this run can read."""

import contextlib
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

Script = dict[Slot, list[Step]]


@dataclass(repr=False)
class HostState:
    # The latest inspection, or why there is none.
    facts: HostFacts | None = None
    inspection_error: str = "it was not inspected"
    needs_inspection: bool = False

    work: NodeWork | None = None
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

    # From the plan.
    is_online: bool = True
    needs_lock: bool = False
    batches: list[list[str]] = field(default_factory=list)
    batch_seconds: list[int] = field(default_factory=list)
    batch_size: int = 1
    node_of: dict[str, str] = field(default_factory=dict)
    node_hosts: list[str] = field(default_factory=list)
    etcd_snapshot_host: str | None = None

    # How it goes.
    stop_reason: str | None = None
    error: str | None = None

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
        if state.failure:
            (self.folder / "failed").touch()

    @property
    def has_failed(self) -> bool:
        return bool(self.error) or (self.folder / "failed").exists()

    @property
    def opening_report(self) -> Path:
        return self.folder / "report.json"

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
            self.error = f"The run could not go on: {explained(error) if isinstance(error, RefitError) else repr(error)}"
            raise
        finally:
            self.save()

    def _file_of(self, host: str) -> Path:
        return self.folder / f"host-{hashlib.sha256(host.encode()).hexdigest()}"


def new_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}"


def _write(path: Path, value: object) -> None:
    partial = path.with_suffix(".new")
    partial.write_bytes(pickle.dumps(value))
    os.replace(partial, path)
