---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, up]
      changed_when: true
