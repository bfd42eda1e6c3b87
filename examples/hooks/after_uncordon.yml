---
- name: Let the node's alerts through again
  ansible.builtin.import_tasks: end_silence.yml
