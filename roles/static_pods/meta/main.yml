---
galaxy_info:
  author: refit.k8s maintainers
  description: Take static Pods off their references to the API, and refresh their copies
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
