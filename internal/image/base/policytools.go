package base

import (
	"context"
	"fmt"
	"path"

	"github.com/slipway/slipway/internal/image"
)

// The tools that come with the enforcer of NetworkPolicy. IPTables is for a kernel whose nftables cannot pass packets
// to a program. With OpenSSL a node asks the API about its pods; the name keeps it apart from the host's own.
const (
	IPTables = "xtables-nft-multi"
	OpenSSL  = "policy-openssl"
)

// ipTablesExtensions are those that IPTables must be able to load.
func ipTablesExtensions() []string {
	return []string{"libxt_standard.so", "libxt_mark.so", "libxt_NFQUEUE.so"}
}

// policyFiles lists what a folder must have beside the enforcer of NetworkPolicy, if it has that.
func (f *folder) policyFiles() []string {
	if f.versions.NetworkPolicies == "" {
		return nil
	}
	return append(inDir("lib", ipTablesExtensions()), "bin/"+IPTables, "bin/"+OpenSSL)
}

// addIPTables puts the extensions among the tool's libraries, which are all that they need.
func (f *folder) addIPTables(files archive) error {
	for _, name := range ipTablesExtensions() {
		files[path.Join("tools/lib", name)] = f.member("lib/"+name, modeProgram)
	}
	return f.addTool(files, IPTables, "lib")
}

// takeIPTables adds the iptables of an image.
func (f *folder) takeIPTables(ctx context.Context, root *image.Root, files archive) error {
	places := map[string][]string{"bin/" + IPTables: inEach(programDirs(), IPTables)}
	for _, name := range ipTablesExtensions() {
		places["lib/"+name] = inEach(libraryDirs(f.arch), "xtables/"+name)
	}
	for name, among := range places {
		if err := f.extract(ctx, root, name, among); err != nil {
			return fmt.Errorf("take iptables from its image for %s: %w", f.arch, err)
		}
	}
	return f.addIPTables(files)
}

// takeOpenSSL adds the openssl of HAProxy's image, which shares that program's libraries.
func (f *folder) takeOpenSSL(ctx context.Context, root *image.Root, files archive) error {
	if err := f.extract(ctx, root, "bin/"+OpenSSL, inEach(programDirs(), "openssl")); err != nil {
		return fmt.Errorf("take openssl from its image for %s: %w", f.arch, err)
	}
	return f.addTool(files, OpenSSL, "lib/haproxy")
}
