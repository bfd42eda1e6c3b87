---
link: https://kubernetes.io/docs/reference/access-authn-authz/rbac/
findings:
  cluster.forbidden:
    severity: blocker
    fix: Use credentials that may read this. examples/assess-rbac.yml has a role with all that assess reads.
