---
argument_specs:
  main:
    short_description: Move nodes from containerd 1.x to 2.x
    description: This is the role C(refit.k8s.rollout) with this one migration. It takes that role's variables, and ignores C(refit_migrations).
    options: {}
