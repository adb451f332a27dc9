#!/bin/sh
# Imports the archive on stdin, which names the image $1. It is pinned against collection, because
# a pod that may not pull could not get it back. A label of its own tells it from a system image.
set -eu
/usr/local/bin/ctr -n k8s.io images import --local --discard-unpacked-layers -
/usr/local/bin/ctr -n k8s.io images label "$1" io.cri-containerd.pinned=pinned io.slipway.loaded=true
