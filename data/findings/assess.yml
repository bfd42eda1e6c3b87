---
link: https://kubernetes.io/docs/reference/access-authn-authz/rbac/
findings:
  cluster.forbidden:
    severity: blocker
    fix: Use credentials that may read this. rbac/assess.yaml has a role with all that assess reads.
