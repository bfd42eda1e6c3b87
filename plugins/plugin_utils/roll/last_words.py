"""Says what a playbook has left behind if it ends before its last task, as on Ctrl-C."""

from pathlib import Path

from ..model.wording import printable, some
from .run import Run

_LEFT_AS = {
    "drain": "cordoned, and perhaps partly drained",
    "apply": "cordoned and partly changed, and the kubelet may be stopped",
    "verify": "cordoned and changed, but not yet verified",
    "restore": "cordoned and partly restored, and the kubelet may be stopped",
    "settle": "in service, but not finished",
}


def lines(scratch: Path) -> list[str]:
    """A run that has ended in order has deleted its folder. Nothing here asks the API, so that the playbook ends at once."""
    found = []
    for run in [Run.load(path.parent) for path in sorted(scratch.glob("refit-*/locked"))]:
        states = {name: run.state_of(host) for host, name in run.node_of.items()}
        records = {name: state.record for name, state in states.items() if state.record and state.work and state.record.phase != "done"}
        phases = {name: record.phase if record.drain else "settle" for name, record in records.items()}
        found.append(f"The {run.command} run has been cut short.")
        for phase, text in _LEFT_AS.items():
            if names := [name for name in phases if phases[name] == phase]:
                found.append(f"{some(names, 10)}: left {text}.")
        found.append(f"It still holds the lock, as {run.holder}. Nothing goes on until you resume:")
        found.append(f"Next: {run.settings.invocation.command(run.command, refit_take_over=run.holder)}")
    return [printable(line) for line in found]
