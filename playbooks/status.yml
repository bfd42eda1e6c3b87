---
- name: Show where the roll stands, from the API alone
  # --limit would skip localhost, so then its hosts stand in, and are not contacted.
  hosts: "{{ 'all' if ansible_limit | default('') else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Read the cluster
      refit.k8s._run:
        task: status
      run_once: true
      register: _refit_status

    - name: Hand the result to AWX
      ansible.builtin.set_stats:
        data: "{{ _refit_status.summary }}"
        aggregate: false
      run_once: true
