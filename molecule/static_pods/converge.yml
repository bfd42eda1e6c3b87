---
- name: Use the role alone
  hosts: vm1
  gather_facts: false
  become: true
  roles:
    - refit.k8s.static_pods
