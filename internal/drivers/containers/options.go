package containers

import (
	"net/netip"
	"strconv"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// systemdOptions describes a container that boots systemd and can run containers of its own.
func (d *Driver) systemdOptions(name, image string) client.ContainerCreateOptions {
	return client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image:      image,
			User:       "0",
			Entrypoint: infra.Script("slipway-boot", bootScript, bootedMessage).Argv,
			Env:        []string{"container=docker"}, // tells systemd where it is
			Tty:        true,                         // gives systemd a console, which becomes the container's log
			StopSignal: "SIGRTMIN+3",                 // systemd's signal for halting
		},
		HostConfig: &container.HostConfig{
			NetworkMode:  "none",
			CgroupnsMode: container.CgroupnsModePrivate,
			Init:         new(false), // systemd must be process 1, whatever the engine's default
			// Podman's default would hold all of a node's pods to a few thousand threads.
			Resources: container.Resources{PidsLimit: new(int64(-1))},
			// awaitBoot reads the log, which some default log drivers do not allow.
			LogConfig: container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "10m"}},
			Tmpfs:     map[string]string{"/run": "exec", "/tmp": "exec"},
			// Overlay filesystems cannot write to another overlay, so containerd's store needs a volume.
			Mounts: []mount.Mount{{
				Type: mount.TypeVolume, Target: "/var",
				VolumeOptions: &mount.VolumeOptions{Labels: map[string]string{labelCluster: d.cluster}},
			}},
		},
	}
}

// grantPrivileges asks for everything, or for everything but the one capability that sandboxed
// build machines withhold.
func grantPrivileges(host *container.HostConfig, unprivileged bool) {
	host.SecurityOpt = []string{"seccomp=unconfined", "apparmor=unconfined", "label=disable"}
	host.Privileged = !unprivileged
	if unprivileged {
		host.CapAdd, host.CapDrop = []string{"ALL"}, []string{"SYS_RESOURCE"}
		host.MaskedPaths, host.ReadonlyPaths = []string{}, []string{}
		host.DeviceCgroupRules = []string{"a *:* rwm"}
		host.Devices = []container.DeviceMapping{{PathOnHost: "/dev/kmsg", PathInContainer: "/dev/kmsg", CgroupPermissions: "rwm"}}
	}
}

func (d *Driver) nodeOptions(host clusterfile.Host, label nodeLabel, image string, nodes *nodeNetwork) client.ContainerCreateOptions {
	spec := host.Container
	options := d.systemdOptions(label.Container, image)
	config, hostConfig := options.Config, options.HostConfig

	config.Hostname = host.Name
	if nodes.sealed {
		// The engine would ask the machine's own resolver about outside names. Nothing answers at this one.
		hostConfig.DNS = []netip.Addr{netip.MustParseAddr("127.0.0.1")}
		config.Env = append(config.Env, "SLIPWAY_DEAD_END="+nodes.subnet.Addr().Next().String())
		if nodes.subnet6.IsValid() {
			config.Env = append(config.Env, "SLIPWAY_DEAD_END6="+nodes.subnet6.Addr().Next().String())
		}
	} else {
		// Whoever enters the node gets these too, and kubectl there must still reach the API.
		config.Env = append(config.Env, engine.ProxyEnv(nodes.subnet.String(), ".cluster.local")...)
	}
	aliases := []string{host.Name}
	if spec.FQDN != "" {
		aliases = append(aliases, spec.FQDN)
	}
	hostConfig.NetworkMode = container.NetworkMode(nodes.name)
	options.NetworkingConfig = &network.NetworkingConfig{EndpointsConfig: map[string]*network.EndpointSettings{
		nodes.name: {IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: label.Address, IPv6Address: nodes.twin(label.Address)}, Aliases: aliases},
	}}

	hostConfig.NanoCPUs = int64(spec.CPUs) * 1e6
	hostConfig.Memory, hostConfig.MemorySwap = int64(spec.Memory), int64(spec.Memory)
	hostConfig.AutoRemove = spec.AutoRemove
	if !spec.AutoRemove {
		hostConfig.RestartPolicy.Name = container.RestartPolicyUnlessStopped
	}
	for _, bind := range spec.Mounts {
		hostConfig.Mounts = append(hostConfig.Mounts,
			mount.Mount{Type: mount.TypeBind, Source: bind.Source, Target: bind.Target, ReadOnly: bind.ReadOnly})
	}

	config.ExposedPorts, hostConfig.PortBindings = network.PortSet{}, network.PortMap{}
	publish := func(outside netip.AddrPort, inside uint16, protocol network.IPProtocol) {
		port, _ := network.PortFrom(inside, protocol) // the Clusterfile's protocols are all known
		config.ExposedPorts[port] = struct{}{}
		hostConfig.PortBindings[port] = append(hostConfig.PortBindings[port],
			network.PortBinding{HostIP: outside.Addr(), HostPort: strconv.Itoa(int(outside.Port()))})
	}
	if label.API.IsValid() {
		publish(label.API, pki.APIPort, network.TCP)
	}
	for _, port := range spec.Ports {
		publish(netip.AddrPortFrom(port.HostIP, port.HostPort), port.ContainerPort, network.IPProtocol(port.Protocol))
	}
	return options
}
