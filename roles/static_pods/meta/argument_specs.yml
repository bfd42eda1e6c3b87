---
argument_specs:
  main:
    short_description: Take static Pods off their references to the API, and refresh their copies
    description: This is the role C(refit.k8s.rollout) with this one migration. It takes that role's variables, and ignores C(refit_migrations).
    options: {}
