---
platforms:
  - {name: vm1, kind: fleet, kubernetes: 1.34.3}
