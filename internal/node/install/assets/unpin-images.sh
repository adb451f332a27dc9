#!/bin/sh
# Lets kubelet collect the images "$@" when it needs their room.
set -eu
for image; do
	/usr/local/bin/ctr -n k8s.io images label "$image" io.cri-containerd.pinned= >/dev/null
done
