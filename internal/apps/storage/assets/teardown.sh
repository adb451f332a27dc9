#!/bin/sh
# Removes the volume $VOL_DIR.
set -eu
busybox rm -rf "$VOL_DIR"
