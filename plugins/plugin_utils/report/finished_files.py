"""The files that a configuration agent owns, as the migrations leave them."""

from collections import defaultdict

from ..model.nested import Json


def grouped(by_node: dict[str, list[Json]]) -> list[Json]:
    return merged([{**file, "nodes": [node]} for node, files in by_node.items() for file in files])


def merged(files: list[Json]) -> list[Json]:
    """Alike ones stand once, with all their nodes. The most common comes first."""
    nodes: dict[tuple[str, tuple[str, ...], str, bool], list[str]] = defaultdict(list)
    for file in files:
        nodes[file["path"], tuple(file["agents"]), file["text"], file["is_whole"]] += file["nodes"]
    found: list[Json] = [
        {"path": path, "agents": list(agents), "text": text, "is_whole": is_whole, "nodes": sorted(set(names))}
        for (path, agents, text, is_whole), names in nodes.items()
    ]
    return sorted(found, key=lambda file: (-len(file["nodes"]), file["path"]))


def advice(file: Json) -> str:
    agents = " and ".join(file["agents"])
    if file["is_whole"]:
        return f"Give {agents} this text, with your own values where some are masked."
    return f"refit cannot show all of this file. Give {agents} the file of a migrated node."
