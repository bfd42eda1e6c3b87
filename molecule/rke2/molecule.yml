---
platforms:
  - {name: vm1, kind: fleet, kubernetes: 1.34.3}
  - {name: vm2, kind: fleet, kubernetes: 1.34.3}
