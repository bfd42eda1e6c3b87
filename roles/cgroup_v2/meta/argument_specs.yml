---
argument_specs:
  main:
    short_description: Move nodes from cgroup v1 to v2
    description: This is the role C(refit.k8s.rollout) with this one migration. It takes that role's variables, and ignores C(refit_migrations).
    options: {}
