---
- name: Roll the nodes back in rolling batches
  ansible.builtin.import_playbook: _roll.yml
  vars:
    _refit_command: rollback
