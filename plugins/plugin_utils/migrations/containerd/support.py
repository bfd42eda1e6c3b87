"""Whether upstream still looks after a release."""

from collections.abc import Iterator
from datetime import date

from ....module_utils import versions
from ...model.findings import Finding, finding
from ...model.releases import CONTAINERD


def findings(version: str, today: date) -> Iterator[Finding]:
    line = versions.line(version)
    if line not in CONTAINERD["end_of_life"]:
        return
    if (end := CONTAINERD["end_of_life"][line]) < today.isoformat():
        yield finding("containerd.target_ended", "cluster", f"the target is {version}, and upstream's support of {line} ended on {end}")
    lacking = []
    for name, releases in CONTAINERD["security_fixes"].items():
        fixed = next((release for release in releases if versions.line(release) == line), None)
        if not fixed or versions.older(version, fixed):
            lacking.append(f"{name} (in {fixed})" if fixed else name)
    if lacking:
        yield finding("containerd.target_insecure", "cluster", f"the target, {version}, lacks the fix for {' and '.join(lacking)}")
