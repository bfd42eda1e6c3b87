---
minor_changes:
  - The playbook ``finalize`` restarts each node's kube-proxy once instead of twice, and the plan assumes half the time for it.
    Apply this release's ``rbac/``, which lets ``refit-migrate`` patch Pods and list ControllerRevisions in ``kube-system``.
    Without those rights it restarts each twice, as before.
