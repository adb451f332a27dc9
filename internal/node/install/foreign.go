package install

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/infradriver"
)

// foreignPlace is where a file of the host's would be read before ours, or beside them.
type foreignPlace struct {
	pattern string
	// effect ends a sentence that starts with the file's path.
	effect string
}

func foreignPlaces(runtime Runtime) []foreignPlace {
	places := []foreignPlace{
		{"/opt/containerd/lib/*.so*", "would be loaded by the programs that containerd starts"},
		{"/opt/containerd/image-verifier/bin/*", "would decide which images containerd may pull"},
		{"/opt/nri/plugins/*", "would be started by containerd, and may alter every container"},
	}
	// containerd puts this folder first on its PATH.
	for _, name := range []string{"containerd-shim-runc-v2", "runc", "nft"} {
		places = append(places, foreignPlace{"/opt/containerd/bin/" + name, "would be run in the place of Slipway's"})
	}
	if runtime.Docker() {
		places = append(places, foreignPlace{"/run/cri-dockerd.sock", "is where Slipway's cri-dockerd must listen"})
	} else {
		places = append(places, foreignPlace{registriesDir + "/*/hosts.toml", "would decide where images are pulled from, which spec.registries can do too"})
	}
	return append(places, unitPlaces(runtime)...)
}

// unitPlaces leaves out service.d, which is the distribution's policy for all its services.
func unitPlaces(runtime Runtime) (places []foreignPlace) {
	// systemd looks in these before unitDir.
	const before = "/*/systemd/system.control /run/systemd/transient /run/systemd/generator.early"
	const anywhere = "/etc/systemd/* /run/systemd/* /usr/local/lib/systemd/system /usr/lib/systemd/system /lib/systemd/system"
	for _, unit := range slices.Concat([]string{ContainerdUnit, KubeletUnit}, runtime.units(), []string{"slipway-*"}) {
		for folder := range strings.FieldsSeq(before) {
			if !strings.HasSuffix(unit, "*") {
				places = append(places, foreignPlace{path.Join(folder, unit), "would take the place of Slipway's unit"})
			}
		}
		for folder := range strings.FieldsSeq(anywhere) {
			places = append(places,
				foreignPlace{path.Join(folder, unit+".d/*.conf"), "would change Slipway's unit"},
				foreignPlace{path.Join(folder, unit+".requires/*"), "would make Slipway's unit depend on another"})
		}
	}
	return places
}

func foreignPatterns(runtime Runtime) (patterns []string) {
	for _, place := range foreignPlaces(runtime) {
		patterns = append(patterns, place.pattern)
	}
	return patterns
}

// ForeignFile is a file of a bare host that would change how the node works.
type ForeignFile struct {
	Path string
	// Effect ends a sentence that starts with Path.
	Effect string
}

// ForeignFiles lists those of a bare host. They are not set aside, since nothing tells a leftover
// from a file that the host's owner has put there for this cluster.
func (s Spec) ForeignFiles(known *facts.Facts) (found []ForeignFile) {
	places := foreignPlaces(s.Runtime)
	for _, file := range known.Matches {
		i := slices.IndexFunc(places, func(place foreignPlace) bool {
			matches, _ := path.Match(place.pattern, file) // the tests use each pattern
			return matches
		})
		// On most hosts /lib is a link to /usr/lib.
		if i < 0 || slices.Contains(known.Matches, "/usr"+file) || s.Runtime.replaces(file) {
			continue
		}
		effect := places[i].effect
		if strings.HasSuffix(places[i].pattern, ".d/*.conf") {
			settings := intrusiveSettings(string(known.Contents[file]))
			if len(settings) == 0 {
				continue
			}
			effect += fmt.Sprintf(" (%s)", strings.Join(settings, ", "))
		}
		found = append(found, ForeignFile{file, effect})
	}
	for _, name := range append(pki.Paths(), "bootstrap-kubelet.conf") {
		// The usual names are free for an external etcd's files.
		if strings.Contains(name, "etcd") && s.Kubeadm.ExternalEtcd() != nil {
			continue
		}
		if file := path.Join(pki.Dir, name); slices.Contains(known.Entries, file) {
			found = append(found, ForeignFile{file, "has the name of one of the cluster's own credentials"})
		}
	}
	return slices.DeleteFunc(found, func(file ForeignFile) bool { return s.copies(file.Path) })
}

// copies reports whether the Clusterfile sends a file to that path.
func (s Spec) copies(path string) bool {
	return slices.ContainsFunc(s.Extra, func(extra infradriver.File) bool { return extra.Path == path })
}

// replaces reports whether Slipway writes a registry's file anyway, and so keeps the host's for reset.
func (r Runtime) replaces(file string) bool {
	for _, registry := range r.Registries {
		if settings, _ := registryPaths(registry.Host); settings == file {
			return true
		}
	}
	return false
}

// intrusiveSettings names what a drop-in sets besides a unit's resources, order, restarts and logs.
// The values may be secrets.
func intrusiveSettings(dropIn string) (names []string) {
	const harmless = "After AllowedCPUs Before BlockIO CPU Description Documentation IO Limit Log Memory Nice OOM " +
		"RequiresMountsFor Restart Standard StartLimit Syslog Tasks Timeout Wants"
	for line := range strings.Lines(strings.ReplaceAll(dropIn, "\\\n", " ")) {
		name, _, sets := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); !sets || strings.ContainsAny(name, "#;") || slices.Contains(names, name) {
			continue
		}
		if !slices.ContainsFunc(strings.Fields(harmless), func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			names = append(names, name)
		}
	}
	return names
}

// outrankingNetworks are the CNI files that the runtime would take in the place of the builtin
// network's. Once a node has ours, or has joined, such a file is deliberate, as Multus's is.
func (s Spec) outrankingNetworks(known *facts.Facts) (files []string) {
	if !s.Network.Builtin || known.Has(KubeletConfig) || (known.Has(cniConfigPath) && claimed(known, cniConfigPath)) {
		return nil
	}
	for file := range known.Files {
		if path.Dir(file) == cniConfigDir && file < cniConfigPath && slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(file)) && !s.copies(file) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}
