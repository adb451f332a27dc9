// Package revision says which versions and kubeadm settings a node runs, and renders the files
// with which it would run others.
package revision

import (
	"encoding/json"
	"fmt"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Path is where a node keeps its Revision, from when kubeadm has configured it.
const Path = install.ConfigDir + "/revision.json"

const format = 1

// Revision is what a node runs. A version that is empty is not known.
type Revision struct {
	Kubernetes string `json:"kubernetes"`
	Containerd string `json:"containerd"`
	// Etcd is the tag of the image, on a master that runs it.
	Etcd string `json:"etcd,omitempty"`
	// Settings is the digest of the kubeadm settings that concern the node.
	Settings string `json:"settings"`
	// Towards is the Kubernetes version of a change that has begun. Until the node has been seen
	// healthy, it may run any mixture of the two.
	Towards string `json:"towards,omitempty"`
}

type stored struct {
	Format int `json:"format"`
	Revision
	Files Digests `json:"files,omitzero"`
}

// Read returns the zero Revision for a node whose file is missing or damaged.
func Read(known *facts.Facts) (Revision, error) {
	var file stored
	if known == nil {
		return Revision{}, nil
	}
	decoded := json.Unmarshal(known.Contents[Path], &file) == nil
	if file.Format > format {
		return Revision{}, fmt.Errorf("%s has format %d, which needs a newer Slipway", Path, file.Format)
	} else if !decoded || file.Format != format {
		return Revision{}, nil
	}
	return file.Revision, nil
}

// ReadDigests returns nil for a node that has had no turn since kubeadm configured it.
func ReadDigests(known *facts.Facts) Digests {
	var file stored
	if json.Unmarshal(known.Contents[Path], &file) != nil || file.Format != format {
		return nil
	}
	return file.Files
}

// File is the revision as a node keeps it.
func (r Revision) File() infradriver.File { return r.FileWith(nil) }

// FileWith also notes what Slipway has written to the node.
func (r Revision) FileWith(written Digests) infradriver.File {
	encoded, _ := json.MarshalIndent(stored{format, r, written}, "", "  ") // plain data always encodes
	return infradriver.NewFile(Path, 0o600, append(encoded, '\n'))
}

// Upgrades lists the programs of which next has another version, as instructions.
func (r Revision) Upgrades(next Revision) []string {
	var upgrades []string
	for _, program := range []struct{ name, from, to string }{
		{"Kubernetes", r.Kubernetes, next.Kubernetes}, {"etcd", r.Etcd, next.Etcd}, {"containerd", r.Containerd, next.Containerd},
	} {
		if program.from != "" && program.to != "" && program.from != program.to {
			upgrades = append(upgrades, fmt.Sprintf("upgrade %s from %s to %s", program.name, program.from, program.to))
		}
	}
	return upgrades
}
