#!/bin/sh
# Stands in for cri-dockerd as far as systemd can tell. It serves nothing.
echo "$*" >>/var/log/cri-dockerd.calls
systemd-notify --ready
exec sleep infinity
