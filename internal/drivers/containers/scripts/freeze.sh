#!/bin/sh
# Moves containerd's store from the /var volume, which a commit leaves out, into the image.
# Unpacked layers stay in the image, where all nodes share one copy through links; boot.sh
# restores the rest, which is small.
set -eu
frozen=/opt/slipway-frozen
# Ending a lease this way collects the packed layers, which every node would otherwise copy.
ctr -n k8s.io leases create --id slipway-freeze >/dev/null
ctr -n k8s.io leases delete --sync slipway-freeze >/dev/null
systemctl stop containerd.service
mkdir -p "$frozen/layers"
for layer in /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/*/fs; do
	[ -d "$layer" ] || continue
	# A whiteout cannot be stored inside another overlay; such a layer travels in the archive.
	[ -z "$(find "$layer" -type c -print -quit)" ] || continue
	number=$(basename "${layer%/fs}")
	mv "$layer" "$frozen/layers/$number"
	ln -s "$frozen/layers/$number" "$layer"
done
tar -C /var --xattrs --xattrs-include='*' --numeric-owner -cf "$frozen/var.tar" lib/containerd
