---
- name: Assess
  ansible.builtin.import_role:
    name: refit.k8s.assess

# A hook that Ansible cannot parse ends the whole playbook, past every rescue. Here nothing has begun yet.
- name: Parse the hooks without running them
  ansible.builtin.include_tasks:
    file: "{{ item }}"
    apply:
      when: false
  loop: "{{ _refit.settings.hooks.values() | list }}"
  run_once: true

- name: Take the node's share of the plan
  ansible.builtin.set_fact:
    _refit_work: "{{ _refit_plan.work[inventory_hostname] | default({}) }}"
    _refit_locked: "{{ _refit_plan.needs_lock }}"
    _refit_failure: {}
    _refit_finished: false

- name: Take the lock
  refit.k8s.cluster_lock:
    holder: "{{ _refit.holder }}"
    take_over: "{{ _refit.settings.take_over }}"
    duration: 3600
    kubeconfig: "{{ _refit.settings.kubeconfig }}"
    context: "{{ _refit.settings.context }}"
  run_once: true
  changed_when: false
  when: _refit_plan.needs_lock

- name: Do what can be done while the node still serves
  when: _refit_work | length > 0
  block:
    - name: Check that the files can be restored
      refit.k8s.node_restore:
        migrations: "{{ _refit_work.migrations }}"
      check_mode: true
      diff: false
      changed_when: false
      when: _refit.command == 'rollback'

    # The assessment has just tried the other migrations' edits, so a roll does not try them again.
    - name: Stage
      ansible.builtin.include_role:
        name: "{{ _refit_roles[_refit_migration] }}"
        tasks_from: stage
      loop: "{{ _refit_work.migrations }}"
      loop_control:
        loop_var: _refit_migration
      when: _refit.command == 'stage' or (_refit.command == 'migrate' and _refit_migration == 'containerd')

    - name: Note that the node is staged
      ansible.builtin.set_fact:
        _refit_finished: true
      when: _refit.command == 'stage'
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: failure.yml
      vars:
        _refit_state: "{{ 'kept' if _refit_work.phase != 'drain' else 'untouched' }}"
