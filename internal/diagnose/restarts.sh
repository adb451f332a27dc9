#!/bin/sh
# Prints "NAME STARTS LINES" for kubelet and each system pod: how often it was started again, and
# how long the log of its last start is.
echo "kubelet $(systemctl show --value -p NRestarts kubelet.service) 0"
for folder in /var/log/pods/kube-system_*/*; do
	# shellcheck disable=SC2012 # the names are numbers
	last=$(ls -t "$folder" 2>/dev/null | head -n 1)
	[ -z "$last" ] || echo "${folder##*/} ${last%%.*} $(wc -l <"$folder/$last")"
done
