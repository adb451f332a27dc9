#!/bin/sh
# Prints "resolved" whenever cluster DNS gives the address of the kubernetes Service. The
# questions overlap, so that a lost one does not add the resolver's time-out to the measurement.
while :; do
	busybox nslookup -type=a kubernetes.default.svc.cluster.local. 2>/dev/null |
		busybox grep -qxF "Address: $KUBERNETES_SERVICE_HOST" && echo resolved &
	busybox sleep 0.2
done
