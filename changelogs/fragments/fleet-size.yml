---
minor_changes:
  - A window asks less often for the list of all Nodes, and its waiting nodes no longer all ask for room at each change. Each cordon still reads the Nodes anew.
  - Reading a node takes about half the time, and a wait for the probe Pod lists the namespace's Events at most once a second.
  - Ansible's forks share more of their memory, and the plan and the reports of a large cluster take less CPU time.
