"""The configuration agents that will run again, and the files that they manage. No command line leaves here, since it may hold a token."""

import contextlib
import posixpath
import re
from typing import Any, Dict, List

from ..agents import AGENTS, Agent
from ..errors import RefitError
from ..host import Host
from ..units import Service
from . import puppet

_ENABLED = ("/etc/systemd/system/*.wants/*", "/etc/systemd/system/*.requires/*")
_CRON_TABLES = ("/etc/crontab", "/etc/anacrontab", "/var/spool/cron/*", "/var/spool/cron/crontabs/*")
_CRON_FOLDERS = ("d", "hourly", "daily", "weekly", "monthly")
# What cron and run-parts pass over on every distribution.
_LEFTOVER = re.compile(r"(~|\.(dpkg-\w+|rpm(save|orig|new)))$")


def probe(host: Host) -> List[Dict[str, Any]]:
    """`files` has patterns for what an agent manages, and `possible_files` for what it may manage besides."""
    commands = {**_of_units(host), **_of_cron(host)}
    found = []
    for agent in AGENTS:
        starters = [name for name, text in commands.items() if re.search(agent.command, text) or _is_service_of(agent, name)]
        if starters:
            files, possible = puppet.managed(host, agent.cache_folders) or (list(agent.files), ["*"])
            found.append({"name": agent.name, "started_by": starters, "source": agent.source, "files": files, "possible_files": possible})
    return found


def _is_service_of(agent: Agent, name: str) -> bool:
    return name in [f"{service}.service" for service in agent.services]


def _of_units(host: Host) -> Dict[str, str]:
    """Returns what each service and timer runs that is enabled, or active now."""
    names = {posixpath.basename(path) for pattern in _ENABLED for path in host.glob(pattern)}
    active = host.output("systemctl", "list-units", "--type=service,timer", "--state=running,waiting", "--plain", "--no-legend", "--full")
    names.update(line.split()[0] for line in active.splitlines() if line.strip())
    found = {}
    for name in sorted(names):
        service, _dot, kind = name.rpartition(".")
        if kind == "timer":
            timer = "".join(host.text(path) for pattern in _ENABLED for path in host.glob(pattern[:-1] + name))
            service = "".join(re.findall(r"(?m)^\s*Unit\s*=\s*(\S+)\.service", timer)[-1:]) or service
        if kind in ("service", "timer") and not _is_masked(host, name):
            # An instance has its template's unit.
            lines = Service(host, service).values("ExecStart") or Service(host, re.sub("@.*", "@", service)).values("ExecStart")
            found[name] = _with_scripts(host, "\n".join(lines))
    return found


def _is_masked(host: Host, unit: str) -> bool:
    return host.resolve(f"/etc/systemd/system/{unit}") == "/dev/null"


def _of_cron(host: Host) -> Dict[str, str]:
    paths = [path for pattern in _CRON_TABLES for path in host.glob(pattern)]
    paths += [path for folder in _CRON_FOLDERS for path in host.listing(f"/etc/cron.{folder}") if not _LEFTOVER.search(path)]
    return {path: _with_scripts(host, _commands(host, path)) for path in paths}


def _with_scripts(host: Host, commands: str) -> str:
    """Adds the shell scripts that the commands name, since a site often wraps its agent in one."""
    texts = [commands]
    for path in sorted(set(re.findall(r"(?<![\w.}])/[\w./@+-]+", commands))):
        with contextlib.suppress(OSError, RefitError):
            if not path.startswith(("/proc/", "/sys/")) and host.is_script(path) and re.match(r"#!.*sh\b", host.text(path)):
                texts.append(_commands(host, path))
    return "\n".join(texts)


def _commands(host: Host, path: str) -> str:
    """Returns a file's lines without the comments. A file that is too large to read is no table and no wrapper."""
    try:
        return re.sub(r"(?m)^[ \t]*#.*", "", host.text(path)).replace("\\\n", " ")
    except RefitError:
        return ""
