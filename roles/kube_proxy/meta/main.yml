---
galaxy_info:
  author: refit.k8s maintainers
  description: Move kube-proxy from IPVS to nftables, node by node
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
