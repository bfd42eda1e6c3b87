---
# That the converted Pods run is part of the node's health.
- name: Verify that no manifest refers to the API
  ansible.builtin.assert:
    that: _refit_node.node.static_pods | selectattr('references') | list | length == 0
    fail_msg: a static Pod refers to the API again; something else manages {{ _refit_work.manifests }}
    quiet: true
  when: _refit_direction == 'apply'
