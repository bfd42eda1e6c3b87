---
- name: Assess the nodes, and change nothing
  # Without an inventory, localhost stands in and is not read. So it does for a saved snapshot,
  # except under --limit, which would skip it. Then the limit's hosts stand in, and are not contacted.
  hosts: >-
    {{ 'localhost' if not groups['all'] or (refit_snapshot | default('', true) | trim and not ansible_limit | default('')) else 'all' }}
  gather_facts: false
  become: true
  vars:
    _refit_without_hosts: "{{ not groups['all'] }}"
  roles:
    - refit.k8s.assess
