---
galaxy_info:
  author: refit.k8s maintainers
  description: Migrate the play's current batch of nodes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
