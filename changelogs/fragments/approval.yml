---
minor_changes:
  - Any part of an approved plan may run, with ``--limit`` or ``refit_migrations``. A node that has joined since is left out and named.
  - A refusal with ``plan.not_approved`` names the nodes, and the files, goals, waivers or hooks that differ. The report lists the hooks.
breaking_changes:
  - The cluster remembers an approval while its plan has nodes left, and holds runs without ``refit_approved_plan`` to it. Run
    ``kubectl apply -f rbac/`` again. To withdraw an approval, delete the ConfigMap ``kube-system/refit-approval``.
  - A fingerprint covers the contents of all hooks, and its batch size cannot be edited. It no longer covers timeouts that differ by host.
    Assess again, and have the new fingerprint approved.
bugfixes:
  - A node that ``migrate`` has left unfinished is finished even if the plan is no longer the approved one.
  - A damaged or oversized plan or hook gives an error that names the file and the cause.
