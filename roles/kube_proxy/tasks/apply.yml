---
- name: Change the host, unless a restart has
  ansible.builtin.import_tasks: host.yml
  when: ansible_check_mode or not _refit_work.restart

- name: Switch to the new mode
  ansible.builtin.import_tasks: switch.yml
  vars:
    _refit_proxy_mode: "{{ _refit_work.goal.kube_proxy }}"
