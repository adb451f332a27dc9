#!/bin/sh
# lab-host-boot.sh PUBLIC_KEY COMMAND... is the entrypoint of an SSH host: on the
# first boot it makes the host's keys and lets root in. Then it becomes COMMAND.
set -eu

if [ ! -e /etc/ssh/ssh_host_ed25519_key ]; then
	mkdir -p /root/.ssh
	chmod 700 /root/.ssh
	printf '%s\n' "$1" >/root/.ssh/authorized_keys
	ssh-keygen -q -N '' -t rsa -b 2048 -f /etc/ssh/ssh_host_rsa_key
	ssh-keygen -q -N '' -t ecdsa -f /etc/ssh/ssh_host_ecdsa_key
	ssh-keygen -q -N '' -t ed25519 -f /etc/ssh/ssh_host_ed25519_key
	# A container node has this unit, and a user's host has not.
	ln -s /dev/null /etc/systemd/system/kubepods-devices.slice
fi
shift
exec "$@"
