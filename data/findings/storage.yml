---
link: https://kubernetes.io/docs/concepts/workloads/pods/disruptions/
findings:
  storage.awaited:
    severity: info
    fix: None. Before each cordon the roll waits until these are as healthy as they were, which can take hours.
  storage.last_replica:
    severity: blocker
    waivable: true
    fix: >-
      The volume is lost while this node is out, and by default Longhorn lets no such drain end. Give it a healthy replica elsewhere;
      or change Longhorn's node-drain-policy, and waive this.
  storage.recovering:
    severity: warning
    at_risk: roll
    fix: No node is cordoned until it is healthy again. If it will not be, waive this for it.
  storage.unhealthy:
    severity: warning
    at_risk: data
    fix: Repair it first. The roll waits only for new faults, and a drain may take its last good replica.
  storage.unreadable:
    severity: blocker
    waivable: true
    fix: >-
      Apply this release's rbac/, let your credentials list the resource, or correct refit_storage_checks.
      With a waiver the roll does not wait for it.
