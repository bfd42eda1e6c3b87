---
platforms:
  - {name: vm1, kind: fleet, control_plane: true, kubernetes: 1.34.3}
  - {name: vm2, kind: fleet, control_plane: true, kubernetes: 1.34.3}
  - {name: vm3, kind: fleet, control_plane: true, kubernetes: 1.34.3}
