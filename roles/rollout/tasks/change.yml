---
- name: Enter the apply phase
  refit.k8s._progress:
    phase: apply
  when: _refit_work.phase != 'verify'

- name: Note that the node is drained, and may be changed from here on
  ansible.builtin.set_fact:
    _refit_touched: true

# Otherwise the old kube-proxy would start once more after the restart.
- name: Take kube-proxy off the node
  ansible.builtin.include_role:
    name: refit.k8s.kube_proxy
    tasks_from: release
  when: "'kube_proxy' in _refit_work.migrations and _refit_work.restart and _refit_work.phase == 'drain' and _refit_work.is_ready"

- name: Restart with the changes
  ansible.builtin.include_tasks: restart.yml
  when: _refit_work.restart and _refit_work.phase != 'verify'

- name: Enter the verify phase
  refit.k8s._progress:
    phase: verify

- name: Finish the changes and verify them
  ansible.builtin.include_tasks: verify.yml

- name: Run the after_verify hook
  ansible.builtin.include_tasks: hook.yml
  vars:
    _refit_hook: after_verify
  when: "'after_verify' in _refit.settings.hooks"
