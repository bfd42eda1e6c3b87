---
- name: Keep IP forwarding on
  refit.k8s._persist_forwarding:
    run: "{{ _refit_work.run }}"
  when: _refit_work.persist_forwarding
