---
# Nothing here needs the API, which may be running on this very node.
- name: Edit the stopped node
  # SSH can wait for hours on a machine that has lost power.
  timeout: "{{ _refit.settings.reboot_timeout }}"
  block:
    - name: Stop the kubelet and remove all Pods
      refit.k8s._node_services:
        state: stopped
        node: "{{ _refit_work.identity }}"
        goal: "{{ _refit_goal }}"
        undoing: "{{ _refit_direction == 'revert' }}"
      register: _refit_stop

    # IP forwarding has to be on from the next boot.
    - name: Change the host for kube-proxy
      ansible.builtin.include_role:
        name: refit.k8s.kube_proxy
        tasks_from: host
      when: "'kube_proxy' in _refit_work.migrations and _refit_direction == 'apply'"

    - name: Change containerd
      ansible.builtin.include_role:
        name: refit.k8s.containerd_v2
        tasks_from: "{{ _refit_direction }}"
      when: "'containerd' in _refit_work.migrations"

    - name: Change the cgroup driver and the boot entry
      ansible.builtin.include_role:
        name: refit.k8s.cgroup_v2
        tasks_from: "{{ _refit_direction }}"
      when: "'cgroup' in _refit_work.migrations"

    # A running kubelet keeps a Pod for a while after its manifest has become one that it rejects.
    - name: Restore the static Pods
      ansible.builtin.include_role:
        name: refit.k8s.static_pods
        tasks_from: revert
      when: "'static_pods' in _refit_work.migrations and _refit_direction == 'revert'"

- name: Bring the node up again
  timeout: "{{ _refit.settings.verify_timeout + _refit.settings.reboot_timeout }}"
  block:
    - name: Reboot
      refit.k8s._node_reboot:
        timeout: "{{ _refit.settings.reboot_timeout }}"
        expect_cgroup_v2: "{{ _refit_goal.cgroup | default('') == 'v2' }}"
      when: _refit_stop.reboot_required

    - name: Start containerd and the kubelet
      refit.k8s._node_services:
        state: started
        timeout: "{{ _refit.settings.verify_timeout }}"
      when: not _refit_stop.reboot_required
