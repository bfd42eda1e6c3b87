#!/bin/sh
# Runs as init, once: grub-install has to see the disk as the guest does.
export PATH=/usr/sbin:/usr/bin
grub-install /dev/vda && update-grub && echo "GRUB is installed"
mount -o remount,ro /
sync
busybox poweroff -f
