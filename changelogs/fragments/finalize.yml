---
breaking_changes:
  - The playbook ``finalize`` does not end kube-proxy's split unless it may patch Pods and list ControllerRevisions in ``kube-system``.
    Apply this release's ``rbac/``, or give your own credentials those two rights.
minor_changes:
  - The playbook ``finalize`` restarts each node's kube-proxy once instead of twice, and the plan assumes half the time for it.
