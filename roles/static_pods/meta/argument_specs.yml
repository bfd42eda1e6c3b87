---
argument_specs:
  main:
    short_description: Move static Pods from Secret and ConfigMap volumes to host files
    description: This is the role C(refit.k8s.rollout) with this one migration. It takes that role's variables, and ignores C(refit_migrations).
    options: {}
