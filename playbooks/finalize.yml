---
- name: Bring the cluster's shared objects up to date, once every Node is done
  hosts: all
  gather_facts: false
  become: true
  vars:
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
