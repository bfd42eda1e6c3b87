---
- name: Try the changes without making them
  ansible.builtin.import_tasks: convert.yml
  check_mode: true
  changed_when: false
