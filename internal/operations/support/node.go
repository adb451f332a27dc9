package support

import (
	"context"
	_ "embed"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed collect.sh
var collectScript string

// partPatience bounds one command on a node, or one request to the API.
const partPatience = 20 * time.Second

// part is one run of collect.sh.
type part struct{ file, kind, subject string }

// parts has only Slipway's own units and pods. What others log is not known to be free of secrets.
func parts() []part {
	all := []part{{"system.txt", "system", ""}, {"links.txt", "links", ""}, {"routes.txt", "routes", ""}, {"packet-rules.txt", "rules", ""}}
	for _, unit := range []string{"kubelet", "containerd", "docker", "cri-dockerd", "slipway-haproxy", "slipway-host", "slipway-keepalived", "slipway-registry", "slipway-snapshot"} {
		all = append(all, part{"units/" + unit + ".log", "unit", unit + ".service"})
	}
	for _, pod := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "coredns", "network-policy"} {
		all = append(all, part{"pods/" + pod + ".log", "pod", pod})
	}
	return all
}

// NodeFolder is where a node's files go.
func NodeFolder(name string) string {
	return path.Join("nodes", strings.NewReplacer("/", "_", `\`, "_", ":", "_").Replace(name))
}

// AddNode adds a node's logs and network state. A unit or pod that never ran there gets no file.
func (b *Bundle) AddNode(ctx context.Context, name string, node infradriver.Node) {
	for _, each := range parts() {
		if ctx.Err() != nil {
			b.Miss(NodeFolder(name)+", from "+each.file+" on", context.Cause(ctx))
			return
		}
		var output tail
		cmd := infradriver.Script("collect", collectScript, each.kind, each.subject)
		cmd.Stdout = &output
		partCtx, cancel := context.WithTimeout(ctx, partPatience)
		err := node.Run(partCtx, cmd)
		cancel()
		if file := path.Join(NodeFolder(name), each.file); err != nil {
			b.Miss(file, err)
		} else if text := output.String(); text != "" {
			b.Add(file, text)
		}
	}
}

// AddFacts adds what is known of a node, less the contents and checksums of files, some of which
// hold credentials, and less the values of its proxy variables.
func (b *Bundle) AddFacts(name string, known *facts.Facts) {
	public := *known
	public.Contents, public.Files, public.Proxy = nil, maps.Clone(known.Files), maps.Clone(known.Proxy)
	for path, file := range public.Files {
		file.SHA256 = ""
		public.Files[path] = file
	}
	for variable := range public.Proxy {
		public.Proxy[variable] = hidden
	}
	AddJSON(b, path.Join(NodeFolder(name), "facts.json"), public)
}

// AddInventory adds the list of what Slipway put on a node.
func (b *Bundle) AddInventory(name string, inventory install.Inventory) {
	AddJSON(b, path.Join(NodeFolder(name), "inventory.json"), inventory)
}
