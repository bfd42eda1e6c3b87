"""Watches on the API, which see every change in its order. They judge a roll without its report."""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .binaries import binary
from .process import LabError, wait_until

_READY = '{.object.status.conditions[?(@.type=="Ready")].status}'
Moments = Callable[[], list[frozenset[str]]]


def nodes_out(kubeconfig: str | Path) -> contextlib.AbstractContextManager[Moments]:
    """Gives a function for the Nodes that were cordoned or not Ready, after each change so far."""
    return _watch(kubeconfig, ["nodes"], f"{_READY}{{.object.spec.unschedulable}}", lambda state: state != "True")


def ready_pods(kubeconfig: str | Path, selector: str, namespace: str = "default") -> contextlib.AbstractContextManager[Moments]:
    """Gives a function for the Pods that counted for their budget, after each change so far."""
    template = f"{_READY}{{.object.metadata.deletionTimestamp}}"
    return _watch(kubeconfig, ["pods", f"--selector={selector}", f"--namespace={namespace}"], template, lambda state: state == "True")


def largest_groups(moments: list[frozenset[str]]) -> list[list[str]]:
    """Returns the groups that were no part of a larger one, in order."""
    return [sorted(group) for group in dict.fromkeys(moments) if group and not any(group < other for other in moments)]


@contextlib.contextmanager
def _watch(kubeconfig: str | Path, listing: list[str], template: str, counts: Callable[[str], bool]) -> Iterator[Moments]:
    with tempfile.TemporaryDirectory() as folder, open(log := Path(folder, "log"), "wb") as output:
        get = [str(binary("kubectl")), f"--kubeconfig={kubeconfig}", f"--cache-dir={folder}", "get", *listing]
        at_start = len(subprocess.check_output([*get, "--output=name"]).split())
        line = f'--output=jsonpath={{.type}},{{.object.metadata.name}},{template}{{"\\n"}}'
        with subprocess.Popen([*get, "--watch", "--output-watch-events", line], stdout=output) as watch:

            def moments() -> list[frozenset[str]]:
                if watch.poll() is not None:
                    raise LabError(f"the watch on {listing[0]} has ended")
                groups = [frozenset[str]()]
                for event, name, state in (text.split(",") for text in log.read_text().split("\n")[:-1]):
                    groups.append(groups[-1] | {name} if event != "DELETED" and counts(state) else groups[-1] - {name})
                return groups[at_start:]

            try:
                wait_until(f"the watch on {listing[0]} to begin", moments, 60)
                yield moments
            finally:
                watch.kill()
