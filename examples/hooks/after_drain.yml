---
# A resumed run may repeat this, so the command has to be one that can run twice.
- name: Do the maintenance that shares refit's drain and reboot
  when: hook_maintenance_command is defined
  block:
    - name: Run the maintenance command
      ansible.builtin.command: "{{ hook_maintenance_command }}"
      changed_when: true

    - name: Ask refit for the reboot
      ansible.builtin.file:
        path: "{{ reboot_file }}"
        state: touch
        mode: "0600"
      when: hook_maintenance_reboots | default(true) | bool
