#!/bin/sh
# Has systemd reboot the node in a moment, so that this command can still end well.
set -eu
systemd-run --quiet --collect --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot
