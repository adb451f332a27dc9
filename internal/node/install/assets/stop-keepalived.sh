#!/bin/sh
# Ends keepalived for good, if this node has it. It hands the floating address to another master as it goes.
set -eu
unit=slipway-keepalived.service
systemctl disable --quiet --no-reload $unit 2>/dev/null || true
systemctl stop $unit 2>/dev/null || ! systemctl -q is-active $unit
systemctl reset-failed $unit 2>/dev/null || true
