package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

const inventoryFormat = 1

// Owner identifies a cluster.
type Owner struct {
	Cluster string `json:"cluster"`
	UID     string `json:"uid"`
}

// Inventory is a node's list of what Slipway put there. An entry is written before the thing
// that it names, so the list is never short.
type Inventory struct {
	Format int `json:"format"`
	// Owner is empty on a node that is prepared but belongs to no cluster yet.
	Owner
	// Node is the node's name, which stays when the host's changes.
	Node string `json:"node,omitempty"`
	// Files were written by Slipway.
	Files []string `json:"files"`
	// Replaced lists the Files that were someone else's, whose copies are kept. Ours took their place, or none did.
	Replaced []string `json:"replaced,omitempty"`
	// Folders were made to hold Files and Trees.
	Folders []string `json:"folders"`
	// Trees are where the programs that Slipway starts keep things. All in them goes with the
	// cluster, but for the paths in Kept, which were there before.
	Trees []string `json:"trees"`
	Kept  []string `json:"kept,omitempty"`
	// ProxyCleaner is the image that can undo kube-proxy's work, in the modes where nft cannot.
	ProxyCleaner string `json:"proxyCleaner,omitempty"`
}

// ReadInventory returns the node's inventory, and whether it has one.
func ReadInventory(known *facts.Facts) (Inventory, bool, error) {
	content, found := known.Contents[inventoryPath]
	if !found {
		return Inventory{Format: inventoryFormat}, false, nil
	}
	var inventory Inventory
	if err := json.Unmarshal(content, &inventory); err != nil {
		return inventory, true, fmt.Errorf("%s is damaged: %w", inventoryPath, err)
	}
	if inventory.Format != inventoryFormat {
		return inventory, true, fmt.Errorf("%s has format %d, which needs a newer Slipway", inventoryPath, inventory.Format)
	}
	return inventory, true, nil
}

// claim notes a file that is about to be written.
func (i *Inventory) claim(path string, known *facts.Facts) {
	if slices.Contains(i.Files, path) {
		return
	}
	i.Files = append(i.Files, path)
	if known.Has(path) {
		i.Replaced = append(i.Replaced, path)
	}
	i.claimFolders(parents(path), known)
}

// claimTrees is done once, on a bare node, since only then can ours be told from the user's.
func (i *Inventory) claimTrees(data []string, known *facts.Facts) {
	i.Trees, i.Kept = slices.Concat(data, sharedTrees()), known.Entries
	for _, tree := range i.Trees {
		i.claimFolders(parents(tree), known)
	}
	i.claimFolders(madeOnDemand(), known)
}

func claimed(known *facts.Facts, path string) bool {
	inventory, _, _ := ReadInventory(known) // a damaged one is refused elsewhere
	return slices.Contains(inventory.Files, path)
}

func (i *Inventory) claimFolders(folders []string, known *facts.Facts) {
	for _, folder := range folders {
		if (!known.Has(folder) || folder == ConfigDir) && !slices.Contains(i.Folders, folder) {
			i.Folders = append(i.Folders, folder)
		}
	}
}

func (i *Inventory) encode() []byte {
	slices.Sort(i.Files)
	slices.Sort(i.Folders)
	return mustJSON(i)
}

// mustJSON encodes one of this package's plain structs, which cannot fail.
func mustJSON[T any](value T) []byte {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		panic(err)
	}
	return append(encoded, '\n')
}

// IsMaster reports whether the node was installed as a master.
func (i Inventory) IsMaster() bool { return slices.Contains(i.Files, RecordPath) }

// Covers reports whether a path is in one of the Trees.
func (i Inventory) Covers(path string) bool {
	return slices.ContainsFunc(i.Trees, func(tree string) bool { return within(path, tree) })
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
