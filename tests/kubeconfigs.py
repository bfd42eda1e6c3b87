"""Kubeconfigs with one context."""

import yaml


def write(path, cluster, user, name="only"):
    entries = {"cluster": cluster, "user": user, "context": {"cluster": name, "user": name}}
    config = {f"{kind}s": [{"name": name, kind: entry}] for kind, entry in entries.items()}
    path.write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "Config", "current-context": name, **config}))
    return path
