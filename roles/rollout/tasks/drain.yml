---
- name: Check that the node can be reached
  refit.k8s._node_reachable:

- name: Check that etcd can spare this member
  refit.k8s._etcd_wait:
    spare: true
    timeout: "{{ _refit.settings.verify_timeout }}"
  when: _refit_work.needs_quorum

- name: Prepare a node that no earlier run has touched
  when: _refit_work.phase == 'drain'
  block:
    - name: Take an etcd snapshot
      refit.k8s.etcd_snapshot:
      register: _refit_etcd_snapshot
      when: inventory_hostname == _refit_plan.snapshot_host

    - name: Run the before_drain hook
      ansible.builtin.include_tasks: hook.yml
      vars:
        _refit_hook: before_drain
      when: "'before_drain' in _refit.settings.hooks"

- name: Note what is healthy, and cordon
  refit.k8s._progress:
    phase: begin
  register: _refit_begun

- name: Drain
  refit.k8s.node_drain:
    node: "{{ _refit_work.node }}"
    waivers: "{{ _refit.settings.waivers }}"
    timeout: "{{ _refit.settings.drain_timeout }}"
    kubeconfig: "{{ _refit.settings.kubeconfig }}"
    context: "{{ _refit.settings.context }}"
  when: _refit_work.needs_eviction

- name: Note which Services answer
  ansible.builtin.include_role:
    name: refit.k8s.kube_proxy
    tasks_from: baseline
  when: "'kube_proxy' in _refit_work.migrations and _refit_work.phase == 'drain'"
