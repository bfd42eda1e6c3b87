---
galaxy_info:
  author: refit.k8s maintainers
  description: Move static Pods from Secret and ConfigMap volumes to host files
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
