---
- name: Bring the cluster's shared objects up to date, once every Node is done
  # Without an inventory, localhost stands in and says so. Under --limit it would be skipped.
  hosts: "{{ 'all' if groups['all'] else undef(hint='the inventory has no hosts') if ansible_limit | default('') else 'localhost' }}"
  gather_facts: false
  become: true
  vars:
    _refit_without_hosts: "{{ not groups['all'] }}"
    _refit_command: finalize
  tasks:
    - name: Assess and prepare
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: prepare

    - name: Finalize
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: finalize

    - name: Report
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: finish
