"""A node's kind: what can make a migration differ. One finished node proves a migration for all of its kind."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping

from ..migrations.registry import MIGRATIONS
from ..model.facts import NodeFacts
from ..model.findings import Finding
from ..model.nested import dig
from ..model.target import Target
from ..model.work import NodeWork


def of(target: Target, is_control_plane: bool) -> str:
    system = target.facts["system"]
    traits = [
        release(str(system["os"])),
        f"kernel {kernel_line(str(system['kernel']), str(system['architecture']))}",
        system["architecture"],
        system["bootloader"],
        f"runtime config {dig(target.facts, 'containerd', 'config', 'digest')}",
        *sorted(target.node["extended_resources"]),
    ]
    # A plain node with containerd keeps the kind under which earlier releases have recorded its proofs.
    traits += [
        name for name in (target.facts["distribution"]["name"], target.facts["runtime"]["name"]) if name not in ("plain", "containerd")
    ]
    if is_control_plane:
        traits.append("control plane")
    return ", ".join(str(trait) for trait in traits if trait)


def untried(target: Target) -> Iterator[Finding]:
    if stand_in := target.distribution.TRIED_ON:
        yield target.finding(
            "node.distribution_untried", f"it runs {target.distribution.LABEL}, and refit has been tried only on {stand_in}"
        )


def release(name: str) -> str:
    """Returns a system's name without its point release: Ubuntu 22.04 LTS for Ubuntu 22.04.3 LTS."""
    return re.sub(r"(\d+\.\d+)(\.\d+)+", r"\1", name)


def kernel_line(version: str, architecture: str) -> str:
    """Returns a kernel's series and flavour: `5.15 generic` for 5.15.0-91-generic, and `4.18 el8` for 4.18.0-513.5.1.el8_9.x86_64."""
    parts = re.split(r"[-.+~]", version)
    flavour = [re.sub(r"(?<=^rt)\d+|_\d+$", "", part) for part in parts[2:] if re.search("[a-z]", part) and part != architecture]
    return " ".join([".".join(parts[:2]), *flavour])


def proofs(target: Target, work: NodeWork) -> dict[str, str]:
    """Returns by migration what this work would prove. An interrupted node keeps the proofs of the kind that it was before."""
    kind, record = of(target, work.is_control_plane), target.interrupted
    earlier = record.migrations if record and record.action == work.action else []
    found = {name: proof for name, proof in record.proofs.items() if name in earlier} if record else {}
    for change in work.changes:
        if change.migration not in earlier:
            settings = [getattr(target.settings, name) for name in MIGRATIONS[change.migration].settings]
            trial = [kind, work.action, change.migration, change.goal, settings]
            found[change.migration] = hashlib.sha256(json.dumps(trial).encode()).hexdigest()[:8]
    return found


def proven(nodes: Mapping[str, NodeFacts]) -> frozenset[str]:
    return frozenset(proof for node in nodes.values() for proof in dig(node, "progress", "proven", default={}).values())
