// Package facts learns the state of a node in one round trip.
package facts

import (
	"context"
	_ "embed"
	"io/fs"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed facts.sh
var script string

// Facts describes a node at one moment.
type Facts struct {
	Hostname  string
	MachineID string
	// ClockSkew is how far the node's clock is ahead of ours, at least.
	ClockSkew time.Duration
	// Arch is in Go's terms where Kubernetes has builds for it, and as uname gives it otherwise.
	Arch   string
	Kernel string
	// UnsetOptions are the options for nftables and for packet queues that the kernel was built without.
	// It is empty where the kernel's configuration cannot be read.
	UnsetOptions []string
	// Systemd says that systemd is the running init.
	Systemd bool
	// SharedKernel says that the node is a container, whose kernel and disk serve others too.
	SharedKernel bool
	CgroupV2     bool
	// Controllers are the cgroup controllers that the kernel offers.
	Controllers []string
	Swap        bool
	// Firewall is the one that is active, if any.
	Firewall        Firewall
	FirewallVersion string
	// CanProtectFromOOM says that processes may be given a negative OOM score.
	CanProtectFromOOM bool
	// Capacity is what kubelet will see. Limit is what the node may use; a zero part is unlimited.
	Capacity, Limit Resources
	Addresses       []Address
	// Deprecated are the further addresses that the node answers on, and never sends from.
	Deprecated []netip.Addr
	// Routes leaves out Slipway's own. Default routes have a prefix of length zero.
	Routes []Route
	// Gateways are the next hops of those routes.
	Gateways []netip.Addr
	// Resolved has the addresses of the Names, and of the node's own proxies. A node with an inventory gives none.
	Resolved map[string][]netip.Addr
	// NFTVersion is that of the host's own nft, if it has one.
	NFTVersion string
	// Listening has the TCP ports that are taken.
	Listening []uint16
	// Sockets has those and the UDP ports, with what holds them.
	Sockets []Socket
	Inotify Inotify
	// Proxy has the proxy variables of the node's environment, by upper-case name.
	Proxy map[string]string

	// These answer the Questions; what is absent has no entry.
	Files    map[string]File
	Contents map[string][]byte
	Units    map[string]Unit
	Programs map[string]bool
	// Modules are loaded, built in or can be loaded. Sysctls can be written.
	Modules, Sysctls map[string]bool
	Disks            map[string]Disk
	// Entries are the paths that the listings found. A node with an inventory gives none.
	Entries []string
	// Matches are the paths that the Patterns found. Those that are drop-ins of systemd have their
	// Contents too. A node with an inventory gives none.
	Matches []string
	// Restrictions has what each path of Writable and Executable forbids.
	Restrictions map[string][]Restriction

	// Brief says that the node has left out Images and Drift, as the Questions let it.
	Brief bool
	// Images has the digest of each pinned image in containerd, by name.
	Images map[string]string
	// DockerImages has the ID of each image in Docker, by the short name that Docker shows.
	DockerImages map[string]string
	// ImagesListed and DockerImagesListed are false if the program did not answer.
	ImagesListed, DockerImagesListed bool
	NVIDIA                           NVIDIA
	// Drift names the settings that a reboot would restore but that do not hold now.
	Drift []string
	// EnforcesPolicy says that the enforcer of NetworkPolicy runs, and that the pods' connections go through it.
	EnforcesPolicy bool
}

// NVIDIA is the state of a node's GPUs, and of what their driver needs.
type NVIDIA struct {
	// Device says that the node has a GPU, Loaded that the driver's module is in the kernel, and
	// Works that nvidia-smi lists a GPU. Silent says that it gave no answer in time.
	Device, Loaded, Works, Silent bool
	// Headers are those of the running kernel. Compiler includes make.
	Headers, Compiler   bool
	Nouveau, SecureBoot bool
}

// Socket is a port that is taken. Program is empty if the kernel holds it, or a process that the node cannot see.
type Socket struct {
	UDP     bool
	Port    uint16
	Program string
}

// Inotify is the kernel's limits for one user. They are zero if unknown.
type Inotify struct{ Instances, Watches int64 }

// Restriction keeps a path from being used.
type Restriction string

// The values of Restriction.
const (
	// ReadOnly is on a read-only mount, or immutable.
	ReadOnly Restriction = "read-only"
	NoExec   Restriction = "noexec"
	// Blocked is a link that leads nowhere, or lies below such a link or below a file.
	Blocked Restriction = "blocked"
)

// Resources is an amount of CPU and memory.
type Resources struct{ MilliCPUs, MemoryBytes int64 }

// Address is an address of the node, with its subnet's prefix length.
type Address struct {
	Prefix netip.Prefix
	Link   string
	MTU    int
}

// Route is a network that the node has a way to.
type Route struct {
	Prefix netip.Prefix
	Link   string
}

// Disk is the filesystem that holds a path, or would.
type Disk struct{ Size, Free int64 }

// Firewall names a host firewall.
type Firewall string

// The firewalls that Slipway can open.
const (
	Firewalld Firewall = "firewalld"
	UFW       Firewall = "ufw"
)

// Module is a kernel module, and the option that builds it in.
type Module struct{ Name, Option string }

// File describes an entry of the filesystem. Only regular files have a checksum.
type File struct {
	Mode   fs.FileMode
	Size   int64
	SHA256 string
}

// Unit is the state of a systemd unit.
type Unit struct{ Active, Enabled bool }

// Questions names the things that Gather should look at.
type Questions struct {
	// Trees are folders, all of whose entries count as Files.
	Files, Trees, Contents, Units, Programs, Disks, Sysctls []string
	// Names are host names to resolve.
	Names []string
	// ListTop lists a path and what is directly in it; ListAll, all that is below it.
	ListTop, ListAll []string
	// Patterns are those of the shell. Writable and Executable are paths, which need not exist yet.
	Patterns, Writable, Executable []string
	Modules                        []Module
	// These ask for the Facts of the same names, which are the slow ones.
	Images, DockerImages, NVIDIA, Drift, EnforcesPolicy bool
	// Brief spares a node that has joined a cluster the questions of Images and Drift.
	Brief bool
}

// Gather asks the node.
func Gather(ctx context.Context, node infradriver.Node, questions Questions) (*Facts, error) {
	var args []string
	ask := func(kind string, subjects []string) {
		for _, subject := range subjects {
			args = append(args, kind+":"+subject)
		}
	}
	ask("file", questions.Files)
	ask("tree", questions.Trees)
	ask("read", questions.Contents)
	ask("unit", questions.Units)
	ask("program", questions.Programs)
	ask("disk", questions.Disks)
	ask("sysctl", questions.Sysctls)
	ask("name", questions.Names)
	ask("top", questions.ListTop)
	ask("all", questions.ListAll)
	ask("match", questions.Patterns)
	ask("write", questions.Writable)
	ask("execute", questions.Executable)
	for _, module := range questions.Modules {
		args = append(args, "module:"+module.Name+"="+module.Option)
	}
	askIf := func(kind string, wanted bool) {
		if wanted {
			args = append(args, kind+":")
		}
	}
	askIf("images", questions.Images)
	askIf("docker-images", questions.DockerImages)
	askIf("nvidia", questions.NVIDIA)
	askIf("drift", questions.Drift)
	askIf("policy", questions.EnforcesPolicy)
	askIf("brief", questions.Brief)

	asked := time.Now()
	output, err := command.Output(ctx, node, infradriver.Script("gather-facts", script, args...))
	if err != nil {
		return nil, err
	}
	return parse(output, asked, time.Now())
}

// Has reports whether something exists at path.
func (f *Facts) Has(path string) bool {
	_, found := f.Files[path]
	return found
}

// Restricts reports whether the node has that restriction on a path.
func (f *Facts) Restricts(path string, restriction Restriction) bool {
	return slices.Contains(f.Restrictions[path], restriction)
}

// Holds reports whether the file is installed exactly as given.
func (f *Facts) Holds(file infradriver.File) bool {
	return f.Files[file.Path] == File{Mode: file.Mode, Size: file.Size, SHA256: file.SHA256}
}

// HasAddress reports whether the node answers on an address.
func (f *Facts) HasAddress(address netip.Addr) bool {
	_, found := f.Link(address)
	return found || slices.Contains(f.Deprecated, address)
}

// Link returns the entry of Addresses that holds address.
func (f *Facts) Link(address netip.Addr) (Address, bool) {
	for _, candidate := range f.Addresses {
		if candidate.Prefix.Addr() == address {
			return candidate, true
		}
	}
	return Address{}, false
}
