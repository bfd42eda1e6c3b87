---
# A hook gives the second node a new kernel, which only real GRUB can boot.
platforms:
  - {name: vm1, kind: fleet, kubernetes: 1.34.3}
  - {name: vm2, kind: qemu, kubernetes: 1.34.3}
