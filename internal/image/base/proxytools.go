package base

import (
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	// extensionsDir holds the extensions of iptables. A folder that has it gets kube-proxy's iptables mode.
	extensionsDir = "lib/xtables"
	// ipset adds the ipvs mode.
	ipset = "ipset"
	// modprobe is how kube-proxy looks for IPVS before it undoes its work there.
	modprobe = "modprobe"
)

// proxyExtensions are those without which kube-proxy writes no rule for a Service.
func proxyExtensions() []string {
	return []string{"libxt_standard.so", "libxt_comment.so", "libxt_conntrack.so", "libxt_addrtype.so", "libxt_statistic.so", "libxt_tcp.so", "libxt_udp.so"}
}

// modes lists what kube-proxy can do with the folder's programs, best first, and the programs that only
// the later modes run. Each mode needs those of the one before too.
func (f *folder) modes() (names, helpers []string) {
	_, hasIPSet := f.files["bin/"+ipset]
	names = []string{"nftables"}
	for _, mode := range []struct {
		name     string
		helpers  []string
		possible bool
	}{{"iptables", []string{IPTables}, len(f.under(extensionsDir)) > 0}, {"ipvs", []string{ipset, modprobe}, hasIPSet}} {
		if !mode.possible {
			break
		}
		names, helpers = append(names, mode.name), append(helpers, mode.helpers...)
	}
	return names, helpers
}

func (f *folder) modeHelpers() []string {
	_, helpers := f.modes()
	return helpers
}

// modeFiles lists what a folder must have for those modes.
func (f *folder) modeFiles() []string {
	if len(f.modeHelpers()) == 0 {
		return nil
	}
	return slices.Concat(inDir("bin", f.modeHelpers()), inDir(extensionsDir, proxyExtensions()))
}

// imageExtensionsDir is where Debian's iptables looks by itself, which slipway-host relies on when it runs the image's.
func (f *folder) imageExtensionsDir() string {
	return path.Join(libraryDir, triplet(f.arch), "xtables")
}

// proxyLayer holds the programs that kube-proxy runs.
func (f *folder) proxyLayer(shared archive) archive {
	helpers := slices.Concat([]string{"nft"}, f.conntrack(), f.modeHelpers())
	extensions := f.under(extensionsDir)
	layer := f.runtimeFiles(append(inDir("bin", helpers), extensions...))
	maps.DeleteFunc(layer, func(name string, _ member) bool {
		_, present := shared[name]
		return present
	})
	for _, name := range helpers {
		layer[programDir+"/"+name] = f.member("bin/"+name, modeProgram)
	}
	for _, name := range extensions {
		layer[f.imageExtensionsDir()+strings.TrimPrefix(name, extensionsDir)] = f.member(name, modeProgram)
	}
	if len(extensions) > 0 {
		for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
			layer[programDir+"/"+name] = member{mode: modeProgram, link: IPTables}
		}
	}
	// Without it nft lists protocols by number.
	layer["etc/protocols"] = textFile(protocols)
	return layer
}
