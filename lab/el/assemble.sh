#!/bin/sh
# Runs on the host in a chroot, and turns the lab's Debian into the RHEL-style node.
set -eu
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc
cp /lib/systemd/system/containerd.service /etc/containerd/config.toml /lab/el/
dpkg --purge containerd
mkdir -p /etc/rpm /etc/yum.repos.d /srv/repo
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.lab
for suite in bookworm forky; do
    version=$(/lab/el/$suite/containerd --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -1)
    rpmbuild -bb --quiet --define "release_version $version" --define "programs /lab/el/$suite" --define '_rpmdir /srv/repo' /lab/el/containerd.spec
    oldest=${oldest:-$version}
done
createrepo_c --quiet /srv/repo
printf '[lab]\nname=lab\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/yum.repos.d/lab.repo
printf '[main]\nenabled=0\n[createrepo]\nenabled=0\n' >/etc/dnf/plugins/local.conf
mkdir -p /etc/dnf/vars
echo 8 >/etc/dnf/vars/releasever
dnf --assumeyes install "containerd-$oldest"
dnf versionlock add containerd
cp /lab/el/config.toml /etc/containerd/
semodule --noreload --store default --install /lab/el/containers.cil
rm -r /lab/el /usr/bin/apt-get /usr/sbin/update-grub /etc/os-release
printf 'ID=lab\nID_LIKE="rhel centos fedora"\nVERSION_ID=8\nPRETTY_NAME="RHEL-style lab node"\n' >/etc/os-release
echo GRUB_ENABLE_BLSCFG=true >>/etc/default/grub
# The Pods, the Services and the other nodes.
firewall-offline-cmd --zone=trusted --add-source=198.18.0.0/15 --add-source=192.0.2.8/29
firewall-offline-cmd --add-port=10250/tcp --add-port=30000-32767/tcp
systemctl enable containerd firewalld
sed -i 's/^SELINUX=.*/SELINUX=enforcing/' /etc/selinux/config
setfiles -F -m -e /proc -c /etc/selinux/default/policy/policy.* /etc/selinux/default/contexts/files/file_contexts /
