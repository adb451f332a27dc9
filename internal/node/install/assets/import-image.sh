#!/bin/sh
# Imports the archive $2, or the one on stdin, which names the image $1, and pins it against collection.
set -eu
/usr/local/bin/ctr -n k8s.io images import --local --discard-unpacked-layers "${2:--}"
/usr/local/bin/ctr -n k8s.io images label "$1" io.cri-containerd.pinned=pinned
