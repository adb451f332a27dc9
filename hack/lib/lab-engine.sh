# shellcheck shell=bash
# Starts, finds and stops the lab's engine. Each user has labs of their own.

LAB_ID=$EUID-$LAB_NAME
LAB_RUN=/run/slipway-lab/$LAB_ID
LAB_DATA=/var/lib/slipway-lab/$LAB_ID

# lab_pid prints the process that holds the lab's namespaces, and fails if there
# is none. A stale file may name someone else's process, hence the second look.
lab_pid() {
	local pid
	read -r pid 2>/dev/null <"$LAB_RUN/pid" &&
		grep -qszxF "$LAB_DATA" "/proc/$pid/cmdline" &&
		echo "$pid"
}

engine_answers() { docker version &>/dev/null; }

ensure_engine() {
	local deadline=$((SECONDS + 120)) started=false
	until lab_pid >/dev/null && engine_answers; do
		if ! lab_pid >/dev/null; then
			! $started || engine_failed "stopped while starting"
			start_engine
			started=true
		fi
		((SECONDS < deadline)) || engine_failed "does not answer; 'hack/lab down' clears it"
		sleep 0.2
	done
}

engine_failed() {
	tail -n 20 "$LAB_RUN/engine.log" >&2
	die "the lab's engine $1 (its log: $LAB_RUN/engine.log)"
}

start_engine() {
	local programs='' docker containerd runc
	if [[ -n ${LAB_DOCKER:-} ]]; then
		docker=$(recipe docker) containerd=$(recipe containerd) runc=$(recipe runc)
		programs=$docker/bin:$containerd/bin:$runc/bin
	fi
	say "Starting the lab"
	remove_cgroups
	as_root "$HACK/lib/lab-start.sh" "$LAB_ID" "$LAB_RUN" "$LAB_DATA" "$(id -g)" "$programs"
}

# remove_engine stops the engine and removes all that it held.
remove_engine() {
	local pid init deadline=$((SECONDS + 60))
	if pid=$(lab_pid); then
		say "Stopping the lab"
		# Nothing is kept, so nothing needs a clean shutdown. With the namespace's
		# first process gone, its parent returns once all the others are gone too.
		for init in $(ps -o pid= --ppid "$pid"); do as_root kill -KILL "$init" || true; done
		thaw_cgroups
		while lab_pid >/dev/null; do
			((SECONDS < deadline)) || die "the lab (process $pid) does not stop"
			sleep 0.1
		done
	fi
	[[ -e $LAB_RUN || -e $LAB_DATA ]] || return 0
	remove_cgroups
	as_root rm -rf --one-file-system "$LAB_RUN" "$LAB_DATA"
}

# On cgroup v1 a frozen process does not die until it is thawed.
thaw_cgroups() {
	# shellcheck disable=SC2016 # for the inner shell
	as_root find /sys/fs/cgroup/freezer -path "*/slipway-lab-$LAB_ID/*" -name freezer.state \
		-exec sh -c 'for state; do echo THAWED >"$state"; done' - {} + 2>/dev/null || true
}

# Cgroups belong to no namespace, so those of killed containers stay behind.
# The kernel refuses to remove one that is in use.
remove_cgroups() {
	as_root find /sys/fs/cgroup -depth -type d \
		\( -name "slipway-lab-$LAB_ID" -o -path "*/slipway-lab-$LAB_ID/*" \) -delete 2>/dev/null || true
}
