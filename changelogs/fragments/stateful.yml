---
minor_changes:
  - Before each cordon, a roll waits until Longhorn's volumes, Rook's Ceph and CloudNativePG's clusters are as healthy as they were.
    ``refit_storage_checks`` adds other objects. Two holders of one Longhorn volume are never out together.
  - A budget that is closed for now is waited for before the cordon, where the node's other Pods used to be down meanwhile.
  - The report says how many of a workload's Pods are affected at a time, and a failed drain names the Pods that it has evicted.
  - The warning ``node.may_be_replaced`` names a Machine or a NodeHealthCheck that may replace a node while it restarts.
breaking_changes:
  - The wait for storage has no timeout. Set ``refit_deadline``, or waive ``storage.recovering`` for an object that will not recover.
  - A budget that can never open is the blocker ``drain.budget_never_opens``. Waive it where an operator that refit does not know opens it.
  - The node with a Longhorn volume's only healthy replica has the blocker ``storage.last_replica``. Add a replica, or waive it.
  - Nodes that hold Pods of one StatefulSet or one operator's object go one at a time unless a budget guards those Pods.
    Add a PodDisruptionBudget to keep larger batches.
  - A roll waits for the Pods of every operator, and no longer only for ReplicaSets and StatefulSets.
    Waive ``workload.not_recovered`` for a workload that is scaled down or deleted on purpose meanwhile.
bugfixes:
  - An application's etcd on the node's network is no longer taken for the cluster's, which failed its node after the drain.
  - DaemonSet and static Pods get their preStop hooks and their own grace periods, and stop in order of priority.
    They used to be killed after 30 seconds.
  - A drain leaves a stateful workload without a budget its majority, also in the module ``node_drain``.
