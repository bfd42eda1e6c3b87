"""The operations that carry out a plan for a node's static Pods."""

import shlex

from ....module_utils import selinux
from ....module_utils.errors import Refusal
from ...model.node import Operation, writing
from ...model.reading import Reading
from .node_plan import Plan

_STEP = "Write the files and swap the manifests"


def operations(plan: Plan, reading: Reading, run: str) -> list[Operation]:
    found = []
    if reading.is_live and _needs_rule(plan, reading):
        if not reading.facts["manifests"]["selinux"]["has_semanage"]:
            raise Refusal("static_pods.selinux", "SELinux is on, and the node has no semanage")
        found.append(Operation(_STEP, "selinux_rule", {"run": run}))
    # A write plans all its changes before it makes the first, and a new file may take a removed folder's place.
    return found + writing(_STEP, run, "static_pods", plan.removals) + writing(_STEP, run, "static_pods", plan.edits())


def owed_commands(plan: Plan, reading: Reading) -> list[str]:
    """Returns the commands that an image still needs."""
    return [shlex.join(selinux.ADD_RULE)] if not reading.is_live and _needs_rule(plan, reading) else []


def _needs_rule(plan: Plan, reading: Reading) -> bool:
    return any(edit.label for edit in plan.files) and not reading.facts["manifests"]["selinux"]["has_rule"]
