---
minor_changes:
  - Any part of an approved plan may run, with ``--limit`` or ``refit_migrations``. A node that has joined since is left out and named.
  - A refusal with ``plan.not_approved`` names the nodes, and the files, goals, waivers or hooks that differ. The report lists the hooks.
breaking_changes:
  - The cluster remembers an approval while its plan has nodes left, and holds runs without ``refit_approved_plan`` to it.
    To withdraw an approval, delete the ConfigMap ``kube-system/refit-approval``.
  - A hook's file of tasks may have up to 256 KiB, and a snapshot up to 1 GiB. Split a larger hook with ``include_tasks``.
bugfixes:
  - A damaged or oversized plan, snapshot or hook gives an error that names the file and the cause.
