---
- name: Assess the nodes, and change nothing
  hosts: all
  gather_facts: false
  become: true
  roles:
    - refit.k8s.assess
