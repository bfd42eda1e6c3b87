---
# Ansible would drop an unreachable host from the play, with no rescue and no report.
- name: Run the hook
  ansible.builtin.include_tasks:
    file: "{{ _refit_task.hook }}"
    apply:
      ignore_unreachable: true
      vars:
        node_name: "{{ _refit_task.node }}"
        reboot_file: "{{ _refit_task.reboot_file }}"

- name: Go on with the phase {{ _refit_task.phase }}
  refit.k8s._node:
    task: after_hook
