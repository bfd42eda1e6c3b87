---
# A host that cannot be inspected becomes a finding.
- name: Inspect the node
  refit.k8s.node_info:
  register: _refit_node
  failed_when: false
