---
- name: Change the running node
  timeout: "{{ _refit.settings.verify_timeout + _refit.settings.reboot_timeout }}"
  block:
    # First, because a broken static Pod may be what keeps the API down.
    - name: Restore the static Pods
      ansible.builtin.include_role:
        name: refit.k8s.static_pods
        tasks_from: revert
      when: "'static_pods' in _refit_work.migrations and _refit_direction == 'revert' and not _refit_work.restart"

    # Before the wait for Ready, because most CNIs reach the API through it.
    - name: Change kube-proxy
      ansible.builtin.include_role:
        name: refit.k8s.kube_proxy
        tasks_from: "{{ _refit_direction }}"
      when: "'kube_proxy' in _refit_work.migrations"

    - name: Convert the static Pods
      ansible.builtin.include_role:
        name: refit.k8s.static_pods
        tasks_from: apply
      when: "'static_pods' in _refit_work.migrations and _refit_direction == 'apply'"

    - name: Verify kube-proxy
      ansible.builtin.include_role:
        name: refit.k8s.kube_proxy
        tasks_from: verify
      when: "'kube_proxy' in _refit_work.migrations"

    - name: Wait for the etcd member
      refit.k8s._etcd_wait:
        timeout: "{{ _refit.settings.verify_timeout }}"
      when: _refit_work.etcd

    - name: Read the boot ID
      refit.k8s._node_reachable:
      register: _refit_boot

- name: Wait until the node is healthy, and stays so
  refit.k8s.node_health:
    node: "{{ _refit_work.node }}"
    boot_id: "{{ _refit_boot.boot_id }}"
    runtime_version: "{{ _refit_goal.containerd if 'containerd' in _refit_work.migrations else omit }}"
    pods: "{{ _refit_begun.record.pods + (_refit_work.new_pods if _refit_direction == 'apply' else []) }}"
    resources: "{{ _refit_begun.record.resources }}"
    probe_image: "{{ _refit_work.probe_image if _refit_work.drain else omit }}"
    check_memory_max: "{{ 'cgroup' in _refit_work.migrations and _refit_direction == 'apply' }}"
    soak: "{{ _refit.settings.soak_time }}"
    timeout: "{{ _refit.settings.verify_timeout }}"
    kubeconfig: "{{ _refit.settings.kubeconfig }}"
    context: "{{ _refit.settings.context }}"
  when: _refit_plan.is_online

- name: Inspect the node again
  refit.k8s.node_info:
  register: _refit_node
  timeout: "{{ _refit.settings.verify_timeout }}"

- name: Verify what the node runs
  ansible.builtin.include_role:
    name: "{{ _refit_roles[_refit_migration] }}"
    tasks_from: verify
  loop: "{{ _refit_work.migrations | reject('eq', 'kube_proxy') | list }}"
  loop_control:
    loop_var: _refit_migration
