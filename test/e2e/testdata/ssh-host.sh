#!/bin/sh
# Gives a lab host the users and servers of ssh_test.go. Stdin has a password and a certificate authority.
set -eu
IFS= read -r password
cat >/etc/ssh/authority.pub
install -m 644 /root/.ssh/authorized_keys /etc/ssh/everyone
hash=$(
	useradd --create-home outsider
	printf 'outsider:%s\n' "$password" | chpasswd --crypt-method SHA512
	getent shadow outsider | cut -d: -f2
)

# user NAME SHELL RULE [DEFAULTS]
user() {
	useradd --create-home --shell "$2" --password "$hash" "$1"
	printf '%s ALL=(ALL) %s\nDefaults:%s timestamp_timeout=0,!fqdn%s\n' "$1" "$3" "$1" "${4:+,$4}" >"/etc/sudoers.d/$1"
}
user free /bin/sh NOPASSWD:ALL
user ops /bin/bash ALL use_pty,lecture=always,umask=077
user digits /bin/sh ALL
user terminal /bin/bash ALL requiretty,use_pty
user fish /usr/bin/fish ALL
user csh /usr/bin/tcsh ALL 'requiretty,!use_pty'
echo digits:007123 | chpasswd

echo 'echo "hello; from rc"; printf "no newline" >&2; export LANGUAGE=de LC_ALL=de_DE.UTF-8; umask 077' |
	tee /home/ops/.bashrc /home/terminal/.bashrc >/root/.bashrc
install -d -o fish /home/fish/.config /home/fish/.config/fish
echo 'echo hello; echo hello >&2; set -x LC_ALL de_DE.UTF-8' >/home/fish/.config/fish/config.fish
echo 'echo hello; setenv LC_ALL de_DE.UTF-8' >/home/csh/.cshrc
echo 'Authorized use only' >/etc/ssh/banner
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/other_host_key

# server PORT SETTING...
server() {
	port=$1
	shift
	printf '%s\n' "$@" "Port $port" "PidFile /run/sshd-$port.pid" 'UsePAM yes' 'PermitRootLogin yes' \
		'AuthorizedKeysFile /etc/ssh/everyone' 'TrustedUserCAKeys /etc/ssh/authority.pub' 'Banner /etc/ssh/banner' \
		'PasswordAuthentication yes' 'KbdInteractiveAuthentication yes' >"/etc/ssh/$port.conf"
	# Newer servers shut out an address after a few failed logins.
	if /usr/sbin/sshd -T -f "/etc/ssh/$port.conf" | grep -qi '^persourcepenalties'; then
		echo 'PerSourcePenalties no' >>"/etc/ssh/$port.conf"
	fi
	/usr/sbin/sshd -f "/etc/ssh/$port.conf" -E "/run/sshd-$port.log"
}
# Registering each login with logind is slow, and not what is tested.
sed -i '/pam_systemd\|pam_motd/d' /etc/pam.d/common-session /etc/pam.d/sshd
mkdir -p /run/sshd
server 2201
server 2202 'MaxSessions 1'
server 2203 'MaxSessions 2'
server 2204 'MaxStartups 1'
server 2205 'PasswordAuthentication no'
server 2206 'AllowTcpForwarding no' 'PermitTTY no' 'MaxAuthTries 2'
server 2207 'HostKey /etc/ssh/other_host_key'
