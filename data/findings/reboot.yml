---
findings:
  reboot.api_name_lost:
    severity: blocker
    waivable: true
    fix: Add the line to the template in /etc/cloud/templates, or turn manage_etc_hosts off. Waive this if DNS knows the name.
  reboot.firewall_returns:
    severity: blocker
    waivable: true
    fix: Disable the unit, or start it and see that the node still works. Waive this if its rules let the cluster's traffic pass.
  reboot.forwarding_lost:
    severity: blocker
    waivable: true
    fix: Set net.ipv4.ip_forward to 1 in that file, which is applied after refit's own. Waive this if your CNI turns forwarding on.
  reboot.huge_pages_lost:
    severity: blocker
    waivable: true
    fix: Reserve the pages at boot, with the kernel's arguments or vm.nr_hugepages. Waive this if a Pod reserves them, or none needs them.
  reboot.mount_lost:
    severity: blocker
    waivable: true
    fix: Add the mount to /etc/fstab, or enable a unit for it. Waive this if something else mounts it, or its data may go.
  reboot.name_changes:
    severity: blocker
    waivable: true
    fix: Give the host its Node's name for good, with `hostnamectl set-hostname`. Waive this if something else names it at boot.
  reboot.not_checked:
    severity: warning
    at_risk: data
    fix: Check this yourself, or judge by a canary. refit compares it after the reboot.
  reboot.resolver_lost:
    severity: blocker
    waivable: true
    fix: Without the file no Pod starts. Enable that service, or set the kubelet's resolvConf to a file that lasts.
  reboot.selinux_returns:
    severity: blocker
    waivable: true
    fix: Make the boot agree with the running mode, or run `setenforce 1` and see that the Pods still work.
