package containers

import (
	"errors"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/system"
)

const deviceMapper = "/dev/mapper"

var errRootless = errors.New("the engine is rootless, and a node needs one that runs as root: " +
	"point DOCKER_HOST at unix:///var/run/docker.sock or unix:///run/podman/podman.sock, or run `podman machine set --rootful`")

func hasSecurityOption(info system.Info, name string) bool {
	return slices.ContainsFunc(info.SecurityOptions, func(option string) bool {
		return slices.Contains(strings.Split(option, ","), "name="+name)
	})
}

// isRootless also goes by where Podman keeps a user's own containers, since 4.3 lacks the option.
func isRootless(info system.Info) bool {
	return hasSecurityOption(info, "rootless") || strings.HasSuffix(info.DockerRootDir, "/.local/share/containers/storage")
}

// fitToEngine adds what a node needs only on some engines.
func fitToEngine(host *container.HostConfig, info system.Info) {
	// Docker with userns-remap refuses privileges to a container in a user namespace.
	if hasSecurityOption(info, "userns") {
		host.UsernsMode = "host"
	}
	// On these filesystems kubelet finds its disk by the device's name, which on an encrypted disk
	// is a link that no container is given.
	needsLinks := slices.ContainsFunc([]string{"btrfs", "zfs"}, func(filesystem string) bool {
		return info.Driver == filesystem || slices.Contains(info.DriverStatus, [2]string{"Backing Filesystem", filesystem})
	})
	if needsLinks && !slices.ContainsFunc(host.Mounts, func(m mount.Mount) bool { return m.Target == deviceMapper }) {
		// Unlike an entry of Mounts, this does not fail where the folder is absent.
		host.Binds = append(host.Binds, deviceMapper+":"+deviceMapper+":ro")
	}
}
