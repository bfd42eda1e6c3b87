#!/bin/sh
# Runs on the host in a chroot, where unpacking takes a second instead of a minute.
set -eu
mount -t proc proc /proc
mount -t tmpfs tmpfs /run
printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >/run/import.toml
containerd --config /run/import.toml &
until ctr --connect-timeout 1s version; do kill -0 $!; done
for archive in /lab/*.tar; do
    ctr --namespace k8s.io images import "$archive"
    rm "$archive"
done
kill $!
wait
