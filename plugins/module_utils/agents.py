"""The configuration agents that refit knows. Another one is another row."""

from typing import NamedTuple, Tuple


class Agent(NamedTuple):
    name: str
    # Services that are the agent, and a pattern for the command with which anything else runs it.
    services: Tuple[str, ...]
    command: str
    # Where the operator changes a file that it manages.
    source: str
    # Patterns for the files that it always manages.
    files: Tuple[str, ...] = ()
    # Where it keeps a cached catalog and a list of resources, in Puppet's formats.
    cache_folders: Tuple[str, ...] = ()


AGENTS = (
    Agent(
        "Puppet",
        services=("puppet", "puppetagent", "puppet-agent"),
        command=r"\bpuppet +(agent|apply)\b(?!.*--(noop|disable|enable|configprint)\b)|\b(puppet-run|run-puppet-agent)\b",
        source="its module or its Hiera data",
        cache_folders=("/opt/puppetlabs/puppet/cache", "/var/cache/puppet", "/var/lib/puppet"),
    ),
    # A master may apply states at any time, and the minion's cache has only those of the last job.
    Agent(
        "Salt",
        services=("salt-minion", "venv-salt-minion"),
        command=r"\bsalt-call\b.*\bstate\.(apply|highstate|sls)\b(?!.*\btest=[Tt]rue)",
        source="its state or its pillar",
    ),
    Agent(
        "Chef",
        services=("chef-client", "cinc-client"),
        command=r"(?<![\w.-])(chef|cinc)-(client|solo)(?![\w./-])(?!.*--why-run)",
        source="its cookbook or its attributes",
    ),
    Agent(
        "ansible-pull",
        services=(),
        command=r"(?<![\w.-])ansible-pull(?![\w./-])(?!.*--check\b)",
        source="the repository that it pulls",
    ),
    Agent(
        "nodeup",
        services=("kops-configuration",),
        command=r"/nodeup +-",
        source="the kOps cluster spec or the instance group",
        files=(
            "/etc/containerd/config*.toml",
            "/etc/sysconfig/kubelet",
            "/var/lib/kubelet/kubelet.conf",
            "/etc/kubernetes/manifests/*.manifest",
        ),
    ),
)
