---
- name: Switch to the old mode
  ansible.builtin.import_tasks: label.yml
  vars:
    _refit_proxy_mode: "{{ _refit_goal.kube_proxy }}"

- name: Stop the node's own kube-proxy
  refit.k8s._proxy_host:
    step: stop
    mode: "{{ _refit_goal.kube_proxy }}"
  when: _refit_work.proxy.kind != 'daemon_set' and not ansible_check_mode

- name: Restore the host's settings
  refit.k8s.node_restore:
    migrations: [kube_proxy]
    run: "{{ _refit_undo_run }}"

- name: Start the node's own kube-proxy
  refit.k8s._proxy_host:
    step: start
    mode: "{{ _refit_goal.kube_proxy }}"
  when: _refit_work.proxy.kind != 'daemon_set' and not ansible_check_mode
