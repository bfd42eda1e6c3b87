---
- name: Put verified binaries on the nodes, and change nothing that is in use
  hosts: all
  gather_facts: false
  become: true
  vars:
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
