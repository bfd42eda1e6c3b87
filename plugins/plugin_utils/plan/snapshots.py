"""Reading a saved snapshot. docs/assess.md has the format."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

from ...module_utils.errors import RefitError
from ..formats import limits
from ..migrations.registry import MIGRATIONS
from ..model import per_host
from ..model.facts import Snapshot
from ..model.nested import dig
from ..model.settings import Settings

FORMAT = 1
# A node's edits are worked out while its files are at hand, so a snapshot holds them for one value of these.
FIXED_SETTINGS = ("containerd_version", "containerd_config_version", "single_process_oom_kill")


def load(path: str, migrations: list[str]) -> Snapshot:
    try:
        snapshot = limits.load_json(f"refit_snapshot {path}", Path(path).read_bytes())
    except OSError as error:
        raise RefitError(f"refit_snapshot cannot be read: {error}") from None
    except ValueError as error:
        raise RefitError(f"refit_snapshot {path} is not JSON: {error}") from None
    if (found := dig(snapshot, "format")) not in (None, FORMAT):
        raise RefitError(f"refit_snapshot {path} has format {found}, and this release reads format {FORMAT}")
    if not found or not all(isinstance(snapshot.get(key), dict) for key in ("hosts", "cluster")):
        raise RefitError(f"refit_snapshot {path} is no snapshot. Name the snapshot.json that assess writes beside its reports")
    for name in migrations:
        if not MIGRATIONS[name].is_in_every_snapshot and name not in snapshot.get("migrations", migrations):
            raise RefitError(f"refit_snapshot {path} was taken without {name}, so it lacks facts. Leave it out of refit_migrations")
    return cast(Snapshot, snapshot)


def with_fixed_settings(snapshot: Snapshot, settings: Settings, given: Collection[str]) -> Settings:
    """`given` names the variables that the user has set. The others take the snapshot's values."""
    recorded = {name: dig(snapshot, "settings", name) for name in FIXED_SETTINGS if name in dig(snapshot, "settings", default={})}
    by_host = snapshot.get("host_settings", {})
    for name, value in recorded.items():
        if f"refit_{name}" in given and getattr(settings, name) != value and not any(name in own for own in by_host.values()):
            raise RefitError(
                f"refit_{name} is {getattr(settings, name)}, but the edits in refit_snapshot are for {value}. Unset it, or take a new snapshot"
            )
    if not by_host:
        return replace(settings, **recorded)
    of_hosts = {host: replace(settings, **{**recorded, **own}) for host, own in by_host.items()}
    return per_host.combined(replace(settings, **recorded), of_hosts)


@contextlib.contextmanager
def naming_bad_fields(path: str | None) -> Iterator[None]:
    """Turns a missing or mistyped field into an error about the saved file. The checks trust the shape of facts that refit has read."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        if not path:
            raise
        cause = f"lacks the field {error}" if isinstance(error, KeyError) else f"has a field of the wrong kind ({error})"
        raise RefitError(f"refit_snapshot {path} {cause}. Take a new one") from None
