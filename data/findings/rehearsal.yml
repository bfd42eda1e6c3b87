---
link: https://kubernetes.io/docs/reference/using-api/api-concepts/#dry-run
findings:
  rehearsal.refused:
    severity: blocker
    waivable: true
    fix: >-
      Grant the right, or exempt the object from the policy. refit_probe_namespace and refit_probe_patch change the probe Pod.
      Waive this if the policy refuses only the dry run, as one that exempts the DaemonSet controller does.
  rehearsal.skipped:
    severity: warning
    at_risk: roll
    fix: To see what the API would refuse, use the credentials that migrate will have. rbac/migrate.yaml has their role.
