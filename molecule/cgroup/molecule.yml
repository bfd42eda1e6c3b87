---
# GRUB is under test.
platforms:
  - {name: vm1, kind: qemu, kubernetes: 1.34.3}
  - {name: vm2, kind: qemu, kubernetes: 1.34.3}
