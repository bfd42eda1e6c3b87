---
- name: Migrate both nodes, one at a time
  ansible.builtin.import_playbook: refit.k8s.migrate
