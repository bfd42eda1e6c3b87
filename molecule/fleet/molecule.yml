---
platforms:
  - {name: vm1, kind: fleet, zone: a, kubernetes: 1.34.3}
  - {name: vm2, kind: fleet, zone: a, kubernetes: 1.34.3}
  - {name: vm3, kind: fleet, zone: b, kubernetes: 1.34.3}
  - {name: vm4, kind: fleet, zone: b, kubernetes: 1.34.3}
  - {name: vm5, kind: fleet, zone: b, kubernetes: 1.34.3}
