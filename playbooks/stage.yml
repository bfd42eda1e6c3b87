---
- name: Put verified binaries on the nodes, and change nothing that is in use
  # Without an inventory, localhost stands in and says so. Under --limit it would be skipped.
  hosts: "{{ 'all' if groups['all'] else undef(hint='the inventory has no hosts') if ansible_limit | default('') else 'localhost' }}"
  gather_facts: false
  become: true
  vars:
    _refit_without_hosts: "{{ not groups['all'] }}"
    _refit_command: stage
  tasks:
    - name: Assess and prepare
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: prepare

    - name: Report
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: finish
