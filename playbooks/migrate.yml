---
- name: Migrate the nodes in rolling batches
  ansible.builtin.import_playbook: _roll.yml
  vars:
    _refit_command: migrate
