#!/bin/sh
# Lays a joined node out as RKE2's tarball does. /usr/local/bin/rke2 is the imitation, and /root/containerd.tar.gz containerd 1.7.
# A node that has been given etcd becomes a server.
set -eu
data=/var/lib/rancher/rke2
role=agent
test -e $data/bin/etcd && role=server
systemctl disable --now kubelet containerd
rm -r /etc/systemd/system/kubelet.service /etc/systemd/system/kubelet.service.d /etc/default/kubelet
mkdir -p $data/bin /etc/rancher/rke2 /usr/local/lib/systemd/system
tar -xzf /root/containerd.tar.gz -C $data
mv /usr/bin/kubelet $data/bin/
chmod 755 $data/bin/* /usr/local/bin/rke2
mv /var/lib/containerd $data/agent/containerd
mv /var/lib/kubelet/config.yaml /usr/local/share/rke2/kubelet.yaml
mv /etc/kubernetes/kubelet.conf $data/agent/kubelet.kubeconfig
mv /etc/kubernetes/manifests $data/agent/pod-manifests
cat >/etc/rancher/rke2/config.yaml <<'END'
token: lab-token-5d2f
kubelet-arg:
  - "housekeeping-interval=2m"
kube-proxy-arg:
  - "proxy-mode=ipvs"
  - "ipvs-udp-timeout=10m"
END
cat >$data/agent/pod-manifests/flusher.yaml <<'END'
apiVersion: v1
kind: Pod
metadata: {name: flusher, namespace: kube-system}
spec:
  containers:
    - name: flusher
      image: lab.example/busybox:1
      command: [sh, -c, "trap exit TERM; sleep 2147483647 & wait"]
      lifecycle: {preStop: {exec: {command: [sh, -c, "echo flushed >>/notes/log"]}}}
      volumeMounts: [{name: notes, mountPath: /notes}]
  volumes: [{name: notes, hostPath: {path: /var/lib/flusher, type: DirectoryOrCreate}}]
END
for name in server agent; do
    cat >/usr/local/lib/systemd/system/rke2-$name.service <<END
[Unit]
After=network.target fleet-node.service

[Service]
Type=notify
KillMode=process
Delegate=yes
LimitNOFILE=1048576
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStart=/usr/local/bin/rke2 $name

[Install]
WantedBy=multi-user.target
END
done
systemctl daemon-reload
systemctl enable rke2-$role
