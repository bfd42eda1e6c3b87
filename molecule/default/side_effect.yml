---
- name: Roll one node back
  hosts: localhost
  gather_facts: false
  tasks:
    # An imported playbook cannot be given a limit.
    - name: Run the rollback
      ansible.builtin.command:
        argv: [ansible-playbook, refit.k8s.rollback, --inventory, "{{ lookup('env', 'REFIT_LAB') }}/inventory.yml", --limit, vm2]
      changed_when: true
