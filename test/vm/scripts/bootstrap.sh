#!/bin/sh
# Runs apply until Bootstrap is done. The control plane would add many minutes of emulation.
slipway apply --offline -f /root/Clusterfile >/tmp/apply.log 2>&1 &
until grep -q 'Bootstrap: done' /tmp/apply.log; do
	kill -0 $! 2>/dev/null || { cat /tmp/apply.log && exit 1; }
	sleep 0.2
done
kill $!
wait
