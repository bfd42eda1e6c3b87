---
minor_changes:
  - The playbook ``finalize`` restarts each node's kube-proxy once instead of twice, and the plan assumes half the time for it.
