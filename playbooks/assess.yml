---
- name: Assess the nodes, and change nothing
  # A saved snapshot needs no inventory. --limit would skip localhost, so then its hosts stand in, and are not contacted.
  hosts: "{{ 'localhost' if refit_snapshot | default('', true) | trim and not ansible_limit | default('') else 'all' }}"
  gather_facts: false
  become: true
  roles:
    - refit.k8s.assess
