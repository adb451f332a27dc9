#!/bin/sh
# Makes the volume $VOL_DIR. Any user in a pod may write to it; the folder above keeps the node's own users out.
set -eu
busybox chmod 700 "${VOL_DIR%/*}"
busybox mkdir -p "$VOL_DIR"
busybox chmod 777 "$VOL_DIR"
