---
- name: Roll out this one migration
  ansible.builtin.include_role:
    name: refit.k8s.rollout
  vars:
    _refit_only: cgroup
