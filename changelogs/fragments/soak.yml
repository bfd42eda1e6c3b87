---
breaking_changes:
  - >-
    Unless ``refit_soak_time`` is set, only canaries, control-plane nodes and etcd members soak while they are cordoned.
    Any other node goes back in service after its checks, and is watched there for 60 seconds.
    A fault in that time stops the roll with ``node.unwell``, and does not restore the node.
    Set ``refit_soak_time=60`` to have every node soak cordoned, as before.
minor_changes:
  - In a window, the nodes that share tight PodDisruptionBudgets with the most others start first, so that fewer are left to go alone at a zone's end.
