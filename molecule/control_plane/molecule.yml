---
platforms:
  - {name: vm1, kind: fleet, control_plane: true, kubernetes: 1.34.3}
