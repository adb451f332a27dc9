#!/bin/sh
# Has the program $1 run when the node shuts down: after kubelet has stopped, and before the
# containers and their runtime do. Until then nothing changes, and a new boot forgets it.
set -eu
unit=slipway-end-pods.service
cd /run/systemd/system
printf %s "$1" >/run/slipway-end-pods

# Units stop in the reverse of the order that these settings give.
cat >$unit <<UNIT
[Unit]
Description=Orderly end of the pods
Before=kubelet.service
After=containerd.service docker.service cri-dockerd.service slipway-haproxy.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStop=/bin/sh /run/slipway-end-pods
UNIT
for scopes in cri-containerd-.scope.d docker-.scope.d; do
	mkdir -p $scopes
	printf '[Unit]\nBefore=%s\n' $unit >$scopes/slipway-end-pods.conf
done
systemctl daemon-reload
systemctl start $unit
