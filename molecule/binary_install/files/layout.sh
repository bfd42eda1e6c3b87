#!/bin/sh
# Lays a joined node out as a binary install does. /srv/cluster/bin holds kube-proxy, and /root/containerd.tar.gz containerd 1.7.
set -eu
tar -xzf /root/containerd.tar.gz -C /srv/cluster
mv /usr/bin/kubelet /srv/cluster/bin/
chmod 755 /srv/cluster/bin/*
# The lab lacks the default of 1.7.
sed -i '/max_container_log_line_size/a\  sandbox_image = "registry.k8s.io/pause:3.6"' /etc/containerd/config.toml
cat >/etc/systemd/system/containerd.service <<'END'
[Service]
Environment="PATH=/srv/cluster/bin:/usr/sbin:/usr/bin"
ExecStart=/srv/cluster/bin/containerd
Type=notify
Delegate=yes
KillMode=process
Restart=always

[Install]
WantedBy=multi-user.target
END
cat >/srv/cluster/start-kubelet.sh <<'END'
#!/bin/sh
exec /srv/cluster/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
    --hostname-override="$(hostname)" --housekeeping-interval=2m
END
chmod 755 /srv/cluster/start-kubelet.sh
rm -r /etc/systemd/system/kubelet.service.d
sed -i 's,^ExecStart=.*,ExecStart=/srv/cluster/start-kubelet.sh,' /etc/systemd/system/kubelet.service
cat >/etc/default/kube-proxy <<'END'
OPTIONS="--kubeconfig=/srv/cluster/proxy.conf \
--proxy-mode=ipvs \
--ipvs-udp-timeout=10m"
END
cat >/etc/systemd/system/kube-proxy.service <<'END'
[Service]
EnvironmentFile=/etc/default/kube-proxy
ExecStart=/srv/cluster/bin/kube-proxy $OPTIONS
Restart=always

[Install]
WantedBy=multi-user.target
END
systemctl reenable containerd kube-proxy
