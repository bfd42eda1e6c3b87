"""Starts a run from the variables and the hosts of an Ansible play."""

import getpass
import os
import re
import socket
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils.errors import RefitError
from ..api import credentials
from ..model import per_host
from ..model.nested import Json
from ..model.settings import VARIABLES, Settings
from ..plan import snapshots
from ..roll import variables
from ..roll.play import is_last_batch
from ..roll.run import Run, new_id
from . import command_line
from .action import plain


def start(action: Any, command: str, given_batch: bool, only: str | None, without_hosts: bool) -> Json:
    """Returns what the roles' tasks need to know, with the `folder` in which later tasks find the run."""
    if (strategy := action._task.get_play().strategy) not in ("linear", "ansible.builtin.linear"):
        raise RefitError(f"refit needs the linear strategy, so that a batch moves together; this play uses {strategy}")
    play, scratch = action.variables, action.controller.scratch
    everyone = plain(play["ansible_play_hosts_all"])
    hosts = plain(play["ansible_play_batch"]) if given_batch else everyone
    _refuse_differences(play, [everyone[0], *hosts])
    settings = _settings(given_variables(action), command, given_batch, only)
    settings = replace(settings, invocation=command_line.invocation(play, given_batch))
    if without_hosts and command != "assess":
        raise RefitError(f"the inventory has no hosts, so {command} has nothing to work on. Name one with -i")
    if without_hosts and not settings.snapshot:
        command_line.refuse_missing_inventories(play)
        hosts = []
    run_id = new_id()
    run = Run(
        folder=Path(scratch, f"refit-{run_id}"),
        id=run_id,
        holder=_holder(play, run_id),
        command=command,
        settings=settings,
        hosts=hosts,
        forks=int(play["ansible_forks"]),
        check_mode=action.check_mode,
        given_batch=given_batch,
        has_limit=bool(play.get("ansible_limit")),
    )
    if given_batch:
        run.play_file = Path(scratch, f"refit-play-{action._task.get_play()._uuid}-{'-'.join(settings.migrations)}")
        run.is_last_batch = is_last_batch(run, plain(play["ansible_play_hosts"]))
    run.save()
    return {"folder": run.folder, "admin_conf_host": _admin_conf_host(play, settings), "report_dir": settings.report_dir}


def given_variables(action: Any) -> Json:
    """Returns refit's variables as the task's host sees them."""
    play = action.variables
    return {name: plain(action._templar.template(play[name])) for name in play if name.startswith(variables.PREFIX)}


def _settings(given: Json, command: str, given_batch: bool, only: str | None) -> Settings:
    settings = variables.parse(given)
    if only:
        settings = replace(settings, migrations=[only])
    if settings.snapshot:
        if command != "assess":
            raise RefitError(f"refit_snapshot is for refit.k8s.assess alone. {command} has to see the nodes as they are now")
        settings = snapshots.with_fixed_settings(
            snapshots.load(settings.snapshot, settings.migrations), settings, variables.answered(given)
        )
    for name, variable in VARIABLES.items():
        if given_batch and variable.scope == "roll" and getattr(settings, name) != getattr(Settings(), name):
            raise RefitError(f"refit_{name} is about a whole roll, and a role sees one batch. Use the playbook refit.k8s.migrate")
    return settings


def _admin_conf_host(play: Json, settings: Settings) -> str:
    """Returns the host whose admin.conf the run borrows, where the controller has no credentials."""
    if settings.snapshot or not credentials.are_absent(settings.kubeconfig, settings.context, os.environ):
        return ""
    return str(next(iter(play["groups"].get(credentials.CONTROL_PLANE_GROUP, [])), ""))


def _refuse_differences(play: Json, hosts: list[str]) -> None:
    """One plan covers all hosts, so a setting of the whole roll would be ignored on some of them or spread to the rest."""
    may_differ = {variables.PREFIX + name for name in per_host.NAMES}
    first: tuple[str, Json] | None = None
    for host in hosts:
        of_host = play["hostvars"][host]
        own = {name: plain(of_host[name]) for name in of_host if name.startswith(variables.PREFIX) and name not in may_differ}
        first = first or (host, own)
        for name in sorted({*own, *first[1]}):
            if own.get(name) != first[1].get(name):
                raise RefitError(f"{name} differs between {first[0]} and {host}. Set it for all hosts, or run each group with --limit")


def _holder(play: Json, run_id: str) -> str:
    if "awx_job_id" in play:
        who = f"{play.get('awx_user_name', 'awx')}@awx-job-{play['awx_job_id']}"
    else:
        try:
            who = f"{getpass.getuser()}@{socket.gethostname()}"
        except (KeyError, OSError):
            who = socket.gethostname()
    # It has to survive being pasted into a command line.
    return re.sub(r"[^\w@.-]", "_", f"{who}-{run_id}")
