---
galaxy_info:
  author: refit.k8s maintainers
  description: Move nodes from cgroup v1 to v2
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
