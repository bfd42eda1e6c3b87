---
- name: Take kube-proxy off the node
  ansible.builtin.import_tasks: label.yml
  vars:
    _refit_proxy_mode: none
