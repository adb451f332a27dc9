#!/bin/sh
# Prints "NAME STARTS LINES POD" for kubelet and each system pod's container that has run since the
# node booted: how often it was started again, and how long the log of its last start is. LINES is 0 unless
# that start has ended and STARTS is at least $1.
# systemd makes this socket as it starts.
booted=/run/systemd/private
echo "kubelet $(systemctl show --value -p NRestarts kubelet.service) 0 -"
# A runtime holds a container's log open until the container ends.
runs() {
	for pid in $(systemctl show --value -p MainPID containerd.service docker.service); do
		find -L "/proc/$pid/fd" -maxdepth 1 -samefile "$1" 2>/dev/null
	done | grep -q .
}
for folder in /var/log/pods/kube-system_*/*; do
	# shellcheck disable=SC2012 # the names are numbers
	last=$(ls -t "$folder" 2>/dev/null | head -n 1)
	# The start that follows a reboot is no crash. Docker's logs are links, which may lead nowhere.
	# shellcheck disable=SC3013 # every shell in use has -nt
	if [ ! -f "$folder/$last" ] || [ $booted -nt "$folder/$last" ]; then
		continue
	fi
	pod=${folder%/*} starts=${last%%.*} lines=0
	if [ "$starts" -ge "$1" ] && ! runs "$folder/$last"; then
		lines=$(wc -l <"$folder/$last")
		# Some programs answer a mistyped flag with all their help.
		! head -n 2 "$folder/$last" | grep -q 'Usage:' || lines=1
	fi
	echo "${folder##*/} $starts $lines ${pod##*/}"
done
