---
- name: Change the host, unless a restart has
  ansible.builtin.import_tasks: host.yml
  when: ansible_check_mode or not _refit_work.restart

- name: Switch to the new mode
  ansible.builtin.import_tasks: label.yml
  vars:
    _refit_proxy_mode: "{{ _refit_work.goal.kube_proxy }}"

- name: Stop the node's own kube-proxy
  refit.k8s._proxy_host:
    step: stop
    mode: "{{ _refit_goal.kube_proxy }}"
  when: _refit_work.proxy.kind != 'daemon_set' and not ansible_check_mode

- name: Set the mode in its files
  refit.k8s._proxy_files:
    mode: "{{ _refit_work.goal.kube_proxy }}"
    manifests: "{{ _refit_work.manifest_path }}"
    run: "{{ _refit_work.run }}"
  when: _refit_work.proxy.kind != 'daemon_set'

- name: Start the node's own kube-proxy
  refit.k8s._proxy_host:
    step: start
    mode: "{{ _refit_goal.kube_proxy }}"
  when: _refit_work.proxy.kind != 'daemon_set' and not ansible_check_mode
