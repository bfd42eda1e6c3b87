---
minor_changes:
  - static_pod - converts environments, projected volumes, service accounts and pull secrets, and removes the kubelet's override of the gate.
  - static_pod - refreshes copies that no longer match their Secret or ConfigMap, which ``assess`` reports.
