"""Reads ansible-playbook's own arguments, and leaves out whatever may be a secret."""

import contextlib
import os
from typing import Any

import yaml
from ansible import constants, context
from ansible.parsing.splitter import parse_kv

from ...module_utils.errors import RefitError
from ..model.invocation import Invocation
from ..model.masking import masked
from ..model.nested import Json
from ..roll.variables import PREFIX
from .action import plain

_SWITCHES = {"ask_pass": "--ask-pass", "become_ask_pass": "--ask-become-pass", "ask_vault_pass": "--ask-vault-pass"}
# Each with its flag, and the setting that is its default.
_OPTIONS = {
    "forks": ("-f", "DEFAULT_FORKS"),
    "remote_user": ("-u", "DEFAULT_REMOTE_USER"),
    "private_key_file": ("--private-key", "DEFAULT_PRIVATE_KEY_FILE"),
    "connection": ("-c", "DEFAULT_TRANSPORT"),
    "become_user": ("--become-user", "DEFAULT_BECOME_USER"),
    "become_method": ("--become-method", "DEFAULT_BECOME_METHOD"),
    "become_password_file": ("--become-password-file", "BECOME_PASSWORD_FILE"),
    "connection_password_file": ("--connection-password-file", "CONNECTION_PASSWORD_FILE"),
}
_LISTS = {"vault_ids": "--vault-id", "vault_password_files": "--vault-password-file"}
# These can name a command with a password in it.
_WITHHELD_OPTIONS = ("ssh_common_args", "ssh_extra_args", "scp_extra_args", "sftp_extra_args")
_HARMLESS = tuple(
    f"ansible_{name}" for name in "user port connection python_interpreter become become_user become_method ssh_private_key_file".split()
)
_MAY_HOLD_A_SECRET = ("refit_probe_patch", "refit_containerd_url", "refit_runc_url")
_FOR_ONE_RUN = ("refit_take_over", "refit_snapshot")
_PATHS = ("refit_kubeconfig", "refit_artifact_dir", "refit_hooks_dir", "refit_report_dir")


def invocation(play: Json, is_role: bool) -> Invocation:
    """Paths are absolute, so that the command works from any folder. An AWX job's arguments name files that vanish with it."""
    if "awx_job_id" in play:
        return Invocation(limit=plain(play.get("ansible_limit")))
    given = context.CLIARGS
    options = [word for source in plain(play["ansible_inventory_sources"]) if _exists(source) for word in ("-i", source)]
    variables, withheld = {}, [f"--{name.replace('_', '-')}" for name in _WITHHELD_OPTIONS if given.get(name)]
    for argument in given.get("extra_vars", ()):
        if argument.startswith("@"):
            options += ["-e", argument]
            continue
        for name, value in _inline(argument).items():
            if not _is_harmless(name, value):
                withheld.append(name)
            # A later file may have set it again.
            elif name not in _FOR_ONE_RUN and value not in ("", None) and plain(play.get(name)) == value:
                variables[name] = os.path.abspath(os.path.expanduser(value)) if name in _PATHS and "{{" not in str(value) else value
    for name, (flag, default) in _OPTIONS.items():
        if given.get(name) not in (None, getattr(constants, default)):
            options += [flag, str(given[name])]
    options += [word for name, flag in _LISTS.items() for value in given.get(name, ()) for word in (flag, value)]
    options += [flag for name, flag in _SWITCHES.items() if given.get(name)]
    playbooks = [os.path.abspath(path) if os.path.exists(path) else path for path in given.get("args", ())] if is_role else []
    return Invocation(options, plain(play.get("ansible_limit")), variables, list(dict.fromkeys(withheld)), playbooks)


def refuse_missing_inventories(play: Json) -> None:
    """Ansible only warns of a mistyped -i, and the run would pass for one that was meant to have no hosts."""
    defaults = [os.path.realpath(source) for source in constants.DEFAULT_HOST_LIST]
    for source in plain(play["ansible_inventory_sources"]):
        if not _exists(source) and os.path.realpath(source) not in defaults:
            raise RefitError(f"the inventory {source} does not exist. Correct -i, or leave it out to assess from the kubeconfig alone")


def _exists(source: str) -> bool:
    return "," in source or os.path.exists(source)


def _inline(argument: str) -> Json:
    if not argument.startswith("{"):
        return dict(plain(parse_kv(argument)))
    # Only Ansible's own loader knows its tags, such as !vault.
    with contextlib.suppress(yaml.YAMLError):
        return dict(plain(yaml.safe_load(argument)))
    return {"a variable with a YAML tag": None}


def _is_harmless(name: str, value: Any) -> bool:
    is_known = name in _HARMLESS or (name.startswith(PREFIX) and name not in _MAY_HOLD_A_SECRET)
    return is_known and masked(value) == value
