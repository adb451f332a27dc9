package main

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

// Only the engine or a master knows a cluster's nodes, so each run that changes them leaves their
// names in the cache. Completion alone reads that, and a failure to keep it is no failure of the run.

const namesFormat = 1

type localNames struct {
	Format int         `json:"format"`
	Nodes  []localNode `json:"nodes"`
}

type localNode struct {
	Name   string `json:"name"`
	Master bool   `json:"master"`
}

func namesFolder() string { return filepath.Join(home.Find("").Cache(), "names") }

func namesFile(cluster string) string { return filepath.Join(namesFolder(), cluster+".json") }

func rememberNames(result *processor.Result) {
	names := localNames{Format: namesFormat}
	for _, node := range result.Nodes {
		names.Nodes = append(names.Nodes, localNode{node.Name, slices.Contains(node.Roles, string(clusterfile.RoleMaster))})
	}
	if data, err := json.Marshal(names); err == nil && os.MkdirAll(namesFolder(), 0o700) == nil {
		_ = atomicwriter.WriteFile(namesFile(result.Name), data, 0o600)
	}
}

func forgetNames(cluster string) { _ = os.Remove(namesFile(cluster)) }

func localClusters() []string {
	clusters := home.Find("").Noted()
	entries, _ := os.ReadDir(namesFolder())
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !strings.HasPrefix(name, ".") {
			clusters = append(clusters, name)
		}
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}

// localNodes prefers the cache to the Clusterfile, which may be outdated.
func (t *target) localNodes(a *app) (nodes []localNode) {
	cluster := t.name
	// Reading a terminal or a pipe would hang the shell.
	if info, err := os.Stat(t.file); err == nil && info.Mode().IsRegular() && t.file != "-" {
		if file, err := t.load(a); err == nil {
			cluster = cmp.Or(cluster, file.Metadata.Name)
			for _, host := range file.Hosts() {
				nodes = append(nodes, localNode{host.String(), host.IsMaster()})
			}
		}
	} else if known := localClusters(); !t.named() && len(known) == 1 {
		cluster = known[0]
	}
	var names localNames
	if data, err := os.ReadFile(namesFile(cluster)); err == nil && json.Unmarshal(data, &names) == nil && names.Format == namesFormat {
		return names.Nodes
	}
	return nodes
}
