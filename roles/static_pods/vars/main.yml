---
# An interrupted run may have swapped a manifest, and never have seen its Pod.
_refit_awaited_pods: "{{ _refit_static_pods.pods if _refit_work.is_resumed else _refit_static_pods.pods | selectattr('is_new') | list }}"
