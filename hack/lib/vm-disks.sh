# shellcheck shell=bash
# Makes the guest's disks. Emulation is slow, so all that can be done here is.
source "$HACK/lib/varied-parts.sh"
source "$HACK/lib/slipway.sh"
source "$HACK/lib/images.sh"
source "$HACK/lib/debian.sh"

GUEST_PACKAGES=("${NODE_PACKAGES[@]}" linux-image-cloud-amd64 udev kmod openssh-server docker.io apparmor)

# key_of FUNCTION... hashes its standard input and the text of the functions.
key_of() { { cat && declare -f "$@"; } | digest; }

# yield_cpu lowers the priority of the calling subshell and its children.
yield_cpu() { renice --priority 19 --pid $BASHPID >/dev/null; }

# make_disk IMAGE SIZE FOLDER makes a sparse disk that holds the folder.
make_disk() {
	truncate --size "$2" "$1"
	as_root mke2fs -q -t ext4 -E lazy_itable_init=0,root_owner=0:0 -d "$3" "$1"
}

# guest_debian prints the folder that holds root.tar: Debian with a kernel and Docker.
guest_debian() {
	local key
	key=$(key_of make_guest_debian debian_root_tar <<<"$DEBIAN_RELEASE ${GUEST_PACKAGES[*]}")
	cached vm-debian "$key" make_guest_debian
}

make_guest_debian() {
	yield_cpu
	# The guest has to unpack its initramfs, so that holds only what finds the disk.
	# shellcheck disable=SC2016 # mmdebstrap gives each hook the root as $1
	debian_root_tar --include="${GUEST_PACKAGES[*]}" \
		--setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"' \
		--setup-hook='printf "MODULES=list\nRESUME=none\n" >"$1/etc/initramfs-tools/conf.d/guest"' \
		--setup-hook='printf "virtio_pci\nvirtio_blk\n" >"$1/usr/share/initramfs-tools/modules.d/guest"' \
		>"$OUT/root.tar"
}

# root_disk prints the folder that holds disk.img, vmlinuz, initrd.img, and the
# key and known_hosts for SSH. Docker on the disk has the node image.
root_disk() {
	local debian node key
	debian=$(guest_debian)
	node=$(recipe node-image)
	key=$(key_of make_root_disk add_node_image make_disk \
		<<<"${debian##*/} ${node##*/} $NODE_IMAGE $(source_digest test/vm/guest)")
	cached vm-root "$key" make_root_disk "$debian"
}

make_root_disk() (
	local root=$SCRATCH/root
	yield_cpu
	trap 'as_root rm -rf --one-file-system "$root"' EXIT
	mkdir "$root"
	as_root tar -xf "$1/root.tar" --numeric-owner -C "$root"
	as_root cp -r --no-preserve=mode "$CHECKOUT/test/vm/guest/." "$root"
	as_root ln -s ../ssh-port.service "$root/etc/systemd/system/multi-user.target.wants/"
	add_node_image "$root/var/lib/docker"

	ssh-keygen -q -t ed25519 -N '' -C guest -f "$OUT/key"
	as_root install -D -m 600 "$OUT/key.pub" "$root/root/.ssh/authorized_keys"
	echo "guest $(<"$root/etc/ssh/ssh_host_ed25519_key.pub")" >"$OUT/known_hosts"

	cp "$root"/boot/vmlinuz-* "$OUT/vmlinuz"
	cp "$root"/boot/initrd.img-* "$OUT/initrd.img"
	make_disk "$OUT/disk.img" 12G "$root"
)

# add_node_image DATA_ROOT copies the image store of a new lab, which has just
# the node image.
add_node_image() (
	local driver data
	export LAB_NAME=vm-disk LAB_NO_SLIPWAY=1
	trap '"$HACK/lab" down' EXIT
	"$HACK/lab" down
	driver=$("$HACK/lab" docker info --format '{{.Driver}}')
	data=$("$HACK/lab" docker info --format '{{.DockerRootDir}}')
	[[ $driver == overlay2 ]] || die "the lab stores images with $driver, and the guest reads only overlay2"
	as_root mkdir -p "$1"
	as_root cp -a -t "$1" "$data/image" "$data/overlay2"
)

# store_disk SLIPWAY prints the folder that holds disk.img: a $SLIPWAY_HOME with
# a base image that has all modes of kube-proxy, already unpacked.
store_disk() {
	local parts key
	parts=$(parts "$DEFAULT_KUBERNETES")
	parts=$(with_proxy_modes "$parts")
	key=$(key_of make_store_disk make_disk <<<"${parts##*/} $(source_digest internal/image test/vm/unpack)")
	cached vm-store "$key" make_store_disk "$1" "$parts"
}

make_store_disk() {
	yield_cpu
	export SLIPWAY_HOME=$SCRATCH/home
	"$1" image base --from "$2"
	CGO_ENABLED=0 go run -C "$CHECKOUT" ./test/vm/unpack "$BASE_IMAGE"
	make_disk "$OUT/disk.img" 2G "$SLIPWAY_HOME"
}

# make_programs_disk IMAGE FILE... makes the disk that is the guest's /usr/local/bin.
make_programs_disk() {
	mkdir "$1.files"
	install -t "$1.files" "${@:2}"
	make_disk "$1" 2G "$1.files"
	rm -r "$1.files"
}
