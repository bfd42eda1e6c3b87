%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w1.gzdio
Name: containerd
Version: %{release_version}
Release: 1
Summary: containerd for the lab
License: Apache-2.0
AutoReqProv: no
# The scriptlet needs it, and the shell comes from no RPM here.
Provides: /bin/sh

%description
Debian's build, packed as an RPM.

%install
install -D -m 755 -t %{buildroot}/usr/bin %{programs}/*
install -D -m 644 -t %{buildroot}/usr/lib/systemd/system /lab/el/containerd.service
install -d %{buildroot}/etc/containerd
printf '# %{version}\ndisabled_plugins = ["cri"]\n' >%{buildroot}/etc/containerd/config.toml

%postun
test $1 -eq 0 || systemctl try-restart containerd || true

%files
/usr/bin/*
/usr/lib/systemd/system/containerd.service
%config(noreplace) /etc/containerd/config.toml
