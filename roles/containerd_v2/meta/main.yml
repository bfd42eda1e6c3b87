---
galaxy_info:
  author: refit.k8s maintainers
  description: Move nodes from containerd 1.x to 2.x
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
