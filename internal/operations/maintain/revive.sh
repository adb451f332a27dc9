#!/bin/sh
# Has systemd start the units "$@" in a minute, in case the reboot that they are stopped for does not come.
set -eu
systemd-run --quiet --collect --on-active=60 --timer-property=AccuracySec=1s systemctl start "$@"
