---
- name: Preview each migration
  vars:
    _refit_goal: "{{ _refit_work.goal }}"
    _refit_undo_run: ""
  block:
    - name: Preview
      ansible.builtin.include_role:
        name: "{{ _refit_roles[_refit_migration] }}"
        tasks_from: "{{ 'apply' if _refit_work.action == 'migrate' else 'revert' }}"
      loop: "{{ _refit_roles | select('in', _refit_work.migrations) | list }}"
      loop_control:
        loop_var: _refit_migration
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: failure.yml
      vars:
        _refit_state: untouched
