"""An assessment of kube-proxy alone, and what tests ask of it."""

from tests.snapshots import run


def assess(snapshot, **variables):
    return run(snapshot, migrations="kube_proxy", **variables)


def goals(result):
    return {work.goal["kube_proxy"] for work in result.work.values()}


def evidence(result, name):
    return [item.evidence for item in result.findings if item.id == f"kube_proxy.{name}"]
