---
# Ansible would drop an unreachable host from the play, with no rescue and no report.
- name: Run the hook
  ansible.builtin.include_tasks:
    file: "{{ _refit_task.hook }}"
    apply:
      ignore_unreachable: true
      vars:
        node_name: "{{ _refit_task.node }}"

- name: Check that the hook could reach the node
  refit.k8s._node:
    task: reach
