---
- name: Inspect the nodes that have changed since their last inspection
  ansible.builtin.include_role:
    name: refit.k8s.assess
    tasks_from: inspect
  when: >-
    _refit_failure.state | default('') in ['kept', 'restore_failed', 'lock_lost', 'in_service']
    or (_refit_finished | default(false) | bool and (_refit.command == 'stage' or _refit_work.is_trial_boot | default(false)))
    or (_refit.command == 'finalize' and _refit.settings.prune_backups)

- name: Release the lock and write the report
  refit.k8s._finish:
  run_once: true
  register: _refit_result

- name: Hand the result to AWX
  ansible.builtin.set_stats:
    data: "{{ _refit_result.summary }}"
    aggregate: false
  run_once: true

- name: Run the after_report hook
  ansible.builtin.include_tasks: "{{ _refit.settings.hooks.after_report }}"
  vars:
    report_dir: "{{ _refit.settings.report_dir }}"
  run_once: true
  when: "'after_report' in _refit.settings.hooks"

- name: Fail the run
  ansible.builtin.fail:
    msg: "{{ _refit_result.messages | join(' ') }}"
  run_once: true
  when: _refit_result.outcome == 'failed'
