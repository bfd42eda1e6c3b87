---
# An older Kubernetes, as clusters from Kubespray 2.27 and earlier have.
platforms:
  - {name: vm1, kind: fleet, kubernetes: 1.33.4}
  - {name: vm2, kind: fleet, kubernetes: 1.33.4}
