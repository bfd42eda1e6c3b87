---
- name: Set the direction
  ansible.builtin.set_fact:
    _refit_direction: "{{ 'apply' if _refit_work.action == 'migrate' else 'revert' }}"
    _refit_goal: "{{ _refit_work.goal }}"
    _refit_undo_run: ""
    _refit_touched: false

- name: Change and verify the node
  block:
    - name: Take the node out of service
      ansible.builtin.include_tasks: drain.yml
      when: _refit_plan.is_online

    - name: Make the changes
      ansible.builtin.include_tasks: change.yml
      when: _refit_work.phase != 'settle'
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: failure.yml
      vars:
        _refit_state: "{{ 'kept' if _refit_touched | bool or _refit_work.phase != 'drain' else 'not_drained' }}"

    - name: Bring the node to a known state
      ansible.builtin.include_tasks: recover.yml
      when: _refit_failure.state != 'lock_lost'

# Apart from the block above, so that a failed node of the same batch is back before anyone waits for workloads.
- name: Put the node back in service
  when: _refit_failure | length == 0
  block:
    - name: Uncordon
      refit.k8s._progress:
        phase: settle
      register: _refit_uncordon

    - name: Make the boot entry last
      ansible.builtin.include_role:
        name: refit.k8s.cgroup_v2
        tasks_from: settle
      when: _refit_work.is_trial_boot | default(false)

    - name: Run the after_uncordon hook
      ansible.builtin.include_tasks: hook.yml
      vars:
        _refit_hook: after_uncordon
      when: "'after_uncordon' in _refit.settings.hooks"

    - name: Wait until the evicted workloads have recovered
      refit.k8s._progress:
        phase: done
        wait: true

    - name: Note that the node is finished
      ansible.builtin.set_fact:
        _refit_finished: true
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: failure.yml
      vars:
        _refit_state: "{{ 'kept' if _refit_uncordon is failed else 'in_service' }}"
