---
argument_specs:
  main:
    short_description: Report what each node needs, and change nothing
    description: Writes the reports on the controller. It takes the variables of the role C(refit.k8s.rollout).
    options: {}
