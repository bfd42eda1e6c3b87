"""Random fleets and limits for the planner and the window, and the rules that both have to keep, stated a second time."""

from collections import Counter

from hypothesis import strategies as st

from plugins.plugin_utils.plan.batches import ZONE_LABEL, Candidate, Limits

_TRAITS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["debian", "ubuntu", "gpu", "proven"]),
        "labels": st.fixed_dictionaries({}, optional={ZONE_LABEL: st.sampled_from("ab"), "pool": st.sampled_from(["storage", "web"])}),
        "budgets": st.dictionaries(st.sampled_from(["db", "web"]), st.integers(1, 3), max_size=2),
        "replicas": st.dictionaries(st.sampled_from(["quorum", "volume"]), st.sampled_from(["", "db", "web"]), max_size=1),
        "is_control_plane": st.sampled_from([False] * 5 + [True]),
        "is_etcd_leader": st.booleans(),
    }
)


def _fleet(nodes):
    return [Candidate(f"n{index:02}", unproven=frozenset([node["kind"]]) - {"proven"}, **node) for index, node in enumerate(nodes)]


FLEETS = st.lists(_TRAITS, max_size=40).map(_fleet)
LIMITS = st.builds(
    Limits,
    size=st.integers(1, 8),
    forks=st.integers(1, 10),
    by_label=st.dictionaries(st.sampled_from(["pool", "pool=storage"]), st.integers(1, 2)),
    disruptions_allowed=st.fixed_dictionaries({"db": st.integers(0, 2), "web": st.integers(0, 6)}),
    unavailable=st.frozensets(st.sampled_from(["n03", "n07", "elsewhere"])),
)


def assert_may_be_out_together(group, limits):
    if len(group) < 2:
        return
    assert len(group) <= min(limits.size, limits.forks)
    assert len(limits.unavailable | {node.name for node in group}) <= max(limits.size, len(limits.unavailable))
    assert len({node.zone for node in group}) == 1
    assert not any(node.is_control_plane for node in group)
    pools = Counter(node.labels["pool"] for node in group if "pool" in node.labels)
    assert max(pools.values(), default=0) <= limits.by_label.get("pool", 99)
    assert pools["storage"] <= limits.by_label.get("pool=storage", 99)
    for budget, allowed in limits.disruptions_allowed.items():
        shares = [node.budgets[budget] for node in group if budget in node.budgets]
        assert len(shares) < 2 or sum(shares) <= allowed
    for name in ("quorum", "volume"):
        guards = [node.replicas[name] for node in group if name in node.replicas]
        assert len(guards) < 2 or set(guards) in ({"db"}, {"web"})
