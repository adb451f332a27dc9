# shellcheck shell=bash
# Starts, reaches and stops the guest. There is one at most, since it takes two cores.

VM_RUN=$CACHE/vm
VM_BOOT_SECONDS=600
# Emulation pays dearly for reading the time from a device, and translates a
# program anew at each address that it is loaded to. The kernel's check of its
# timer does not wait long enough for the slow clock below.
VM_KERNEL_TUNING='tsc=reliable clocksource=tsc no_timer_check norandmaps mitigations=off init_on_alloc=0'
# At full speed Kubernetes' own probes and leases expire on a busy machine, and
# the restarts make it busier. A slow clock makes the guest a faster machine.
VM_CLOCK_RATE=${VM_CLOCK_RATE:-0.25}
FAKETIME_LIBRARY=/usr/lib/x86_64-linux-gnu/faketime/libfaketimeMT.so.1

# guest_pid prints QEMU's process, and fails if there is none. A stale file may
# name someone else's process, hence the second look.
guest_pid() {
	local pid
	read -r pid 2>/dev/null <"$VM_RUN/pid" &&
		grep -qszxF "$VM_RUN/pid" "/proc/$pid/cmdline" &&
		echo "$pid"
}

need_guest() { guest_pid >/dev/null || die "no guest is running; 'hack/vm up' starts one"; }

# start_guest ROOT STORE PROGRAM... boots copies of two cached disks, and returns
# at once. The programs appear in /usr/local/bin.
start_guest() {
	! guest_pid >/dev/null || die "a guest is running already; 'hack/vm down' stops it"
	rm -rf "$VM_RUN"
	mkdir -m 700 "$VM_RUN"
	cd "$VM_RUN" || exit
	ln -s "$1" root
	ln -s "$2" store
	make_programs_disk programs.img "${@:3}"
	say "Booting the guest"
	# With snapshot=on, what the guest writes outlasts a reboot but not QEMU.
	nice -n 19 env TMPDIR="$VM_RUN" LD_PRELOAD=$FAKETIME_LIBRARY FAKETIME="+0 x$VM_CLOCK_RATE" \
		qemu-system-x86_64 -accel tcg,thread=multi -smp 2 -m 4G \
		-nodefaults -nic none -display none -daemonize -pidfile "$VM_RUN/pid" \
		-kernel root/vmlinuz -initrd root/initrd.img \
		-append "root=/dev/vda rw console=ttyS0 $VM_KERNEL_TUNING" \
		-drive file=root/disk.img,format=raw,if=virtio,snapshot=on \
		-drive file=store/disk.img,format=raw,if=virtio,snapshot=on \
		-drive file=programs.img,format=raw,if=virtio,snapshot=on \
		-device virtio-rng \
		-chardev socket,id=console,path=console.sock,server=on,wait=off,logfile=console.log \
		-serial chardev:console \
		-chardev socket,id=ssh,path=ssh.sock,server=on,wait=off \
		-device virtio-serial -device virtserialport,chardev=ssh,name=ssh
	rm programs.img
}

# Paths are relative because a socket's may be only about 100 bytes long.
guest_ssh() (
	cd "$VM_RUN" || exit
	exec ssh -F "$CHECKOUT/test/vm/ssh_config" "$@"
)

# await_guest waits for a boot to end, and opens the one connection that the port
# can carry. All commands share it.
await_guest() {
	local deadline=$((SECONDS + VM_BOOT_SECONDS))
	until guest_ssh -O check guest &>/dev/null; do
		guest_pid >/dev/null || guest_failed "has stopped"
		((SECONDS < deadline)) || guest_failed "does not answer"
		rm -f "$VM_RUN/shared.sock"
		guest_ssh -MNf -o ProxyCommand='socat - UNIX-CONNECT:ssh.sock' -o ConnectTimeout=60 \
			guest </dev/null &>>"$VM_RUN/ssh.log" || sleep 1
	done
}

boot_count() { grep -ac 'Kernel command line' "$VM_RUN/console.log"; }

# reboot_guest returns once the guest is up again, with its disks as they were.
reboot_guest() {
	local boots deadline=$((SECONDS + VM_BOOT_SECONDS))
	boots=$(boot_count)
	# The delay lets the answer out. The port does not tell when its other end is gone.
	guest systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot
	guest_ssh -q -O exit guest
	while [[ $(boot_count) == "$boots" ]]; do
		guest_pid >/dev/null || guest_failed "has stopped"
		((SECONDS < deadline)) || guest_failed "does not reboot"
		sleep 1
	done
	await_guest
}

guest_failed() {
	tail -n 20 "$VM_RUN/console.log" >&2
	die "the guest $1 (its logs: $VM_RUN)"
}

# guest COMMAND... runs a command as root in the guest.
guest() { guest_ssh guest "${*@Q}"; }

# save_guest_logs keeps the journal, Slipway's logs and each container's journal.
save_guest_logs() {
	guest timeout 120 sh -s <"$CHECKOUT/test/vm/scripts/logs.sh" &>>"$VM_RUN/guest.log" || true
}

stop_guest() {
	local pid deadline=$((SECONDS + 60))
	pid=$(guest_pid) || return 0
	kill "$pid"
	while guest_pid >/dev/null; do
		((SECONDS < deadline)) || die "the guest (process $pid) does not stop"
		sleep 0.1
	done
}
