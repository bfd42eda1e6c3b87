---
# Ansible would drop an unreachable host from the play, with no rescue and no report.
- name: Run the hook
  ansible.builtin.include_tasks:
    file: "{{ _refit.settings.hooks[_refit_hook] }}"
    apply:
      ignore_unreachable: true
      vars:
        node_name: "{{ _refit_work.node }}"

- name: Check that the hook could reach the node
  refit.k8s._node_reachable:
