---
galaxy_info:
  author: refit.k8s maintainers
  description: Report what each node needs, and change nothing
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
