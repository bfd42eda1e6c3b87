---
argument_specs:
  main:
    short_description: Move kube-proxy from IPVS to nftables, node by node
    description: This is the role C(refit.k8s.rollout) with this one migration. It takes that role's variables, and ignores C(refit_migrations).
    options: {}
