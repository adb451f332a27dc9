// Package facts learns the state of a node in one round trip.
package facts

import (
	"bytes"
	"context"
	_ "embed"
	"io/fs"
	"net/netip"

	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed facts.sh
var script string

// Facts describes a node at one moment.
type Facts struct {
	Hostname string
	// Arch is in Go's terms where Kubernetes has builds for it, and as uname gives it otherwise.
	Arch   string
	Kernel string
	// Systemd says that systemd is the running init.
	Systemd bool
	// SharedKernel says that the node is a container, whose kernel and disk serve others too.
	SharedKernel bool
	CgroupV2     bool
	// CanProtectFromOOM says that processes may be given a negative OOM score.
	CanProtectFromOOM bool
	// Capacity is what kubelet will see. Limit is what the node may use; a zero part is unlimited.
	Capacity, Limit Resources
	Addresses       []Address
	// Proxy has the proxy variables of the node's environment, by upper-case name.
	Proxy map[string]string

	// Files, Contents, Units and Programs answer the Questions; what is absent has no entry.
	Files    map[string]File
	Contents map[string][]byte
	Units    map[string]Unit
	Programs map[string]bool

	// Images has the digest of each pinned image in containerd, by name.
	Images map[string]string
	// Drift names the settings that a reboot would restore but that do not hold now.
	Drift []string
}

// Resources is an amount of CPU and memory.
type Resources struct{ MilliCPUs, MemoryBytes int64 }

// Address is an address of the node, with its subnet's prefix length.
type Address struct {
	Prefix netip.Prefix
	Link   string
	MTU    int
}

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
	Files, Trees, Contents, Units, Programs []string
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

	var output bytes.Buffer
	cmd := infradriver.Script("gather-facts", script, args...)
	cmd.Stdout = &output
	if err := node.Run(ctx, cmd); err != nil {
		return nil, err
	}
	return parse(output.String())
}

// Has reports whether something exists at path.
func (f *Facts) Has(path string) bool {
	_, found := f.Files[path]
	return found
}

// Holds reports whether the file is installed exactly as given.
func (f *Facts) Holds(file infradriver.File) bool {
	return f.Files[file.Path] == File{Mode: file.Mode, Size: file.Size, SHA256: file.SHA256}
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
