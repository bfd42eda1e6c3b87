---
- name: Stop the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
      changed_when: true
