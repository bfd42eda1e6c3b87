---
# A resumed node that failed before this run had drained it is left alone: a restore would restart it under its Pods.
- name: Recover
  when: >-
    _refit_failure.state == 'not_drained'
    or (_refit_touched | bool and _refit_work.action == 'migrate' and _refit.settings.on_failure == 'restore')
  block:
    - name: Undo this run
      when: _refit_touched | bool
      block:
        - name: Enter the restore phase
          refit.k8s._progress:
            phase: restore

        - name: Turn round
          ansible.builtin.set_fact:
            _refit_direction: revert
            _refit_goal: "{{ _refit_work.before }}"
            _refit_undo_run: "{{ _refit_work.run }}"

        - name: Wait for the node
          refit.k8s._node_reachable:
            timeout: "{{ _refit.settings.reboot_timeout }}"

        - name: Restart with the old files
          ansible.builtin.include_tasks: restart.yml
          when: _refit_work.restart

        - name: Finish the restore and verify it
          ansible.builtin.include_tasks: verify.yml

    - name: Put the node back in service
      refit.k8s._progress:
        phase: done

    - name: Record the node's state
      ansible.builtin.set_fact:
        _refit_failure: "{{ _refit_failure | combine({'state': 'restored' if _refit_touched | bool else 'untouched'}) }}"
  rescue:
    - name: Record that the restore failed
      ansible.builtin.set_fact:
        _refit_failure: "{{ _refit_failure | combine(_refit_second_failure) }}"
      vars:
        _refit_second_failure:
          state: "{{ 'lock_lost' if ansible_failed_result.lock_lost | default(false) else 'restore_failed' }}"
          restore_step: "{{ ansible_failed_task.name }}"
          restore_cause: "{{ ansible_failed_result.msg | default('see the output above') | string }}"
      when: _refit_touched | bool
