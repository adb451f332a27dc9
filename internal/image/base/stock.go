package base

import (
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image"
)

// stockLibraries are the large ones that HAProxy and nft load, by their names up to the first dot.
func stockLibraries() []string {
	return []string{
		"libc", "libcrypto", "libgcrypt", "libgmp", "liblua5", "libm", "libnftables", "libpcre2-8", "libssl", "libstdc++", "libsystemd", "libzstd",
	}
}

// keepalivedStock are the further large ones that keepalived loads.
func keepalivedStock() []string {
	return []string{
		"libblkid", "libgio-2", "libglib-2", "libgobject-2", "libgssapi_krb5", "libkrb5", "libmount", "libnetsnmp", "libnetsnmpagent", "libnetsnmpmibs", "libnftnl", "libperl",
	}
}

// stockPlugins are the others in the CNI project's release.
func stockPlugins() []string {
	return []string{
		"bandwidth", "bridge", "dhcp", "dummy", "firewall", "host-device", "ipvlan", "macvlan", "sbr", "static", "tap", "tuning", "vlan", "vrf",
	}
}

// IsStock reports whether a file of a base is one of upstream's programs, as `image base` stored it.
// Any other counts as the user's own, which may be secret.
func IsStock(file image.File) bool {
	if file.Overlaid {
		return false
	}
	switch folder, name := path.Split(file.Path); folder {
	case "bin/":
		return slices.Contains(append(nodePrograms(), HelmProgram, RegistryProgram), file.Path)
	case "cni/":
		return slices.Contains(append(cniPlugins(), stockPlugins()...), name)
	case "tools/":
		return slices.Contains(append(tools(), keepalived), name)
	case "tools/" + keepalivedLibraries + "/":
		library, _, _ := strings.Cut(name, ".")
		return slices.Contains(append(stockLibraries(), keepalivedStock()...), library)
	case "tools/lib/", "tools/lib/haproxy/":
		library, _, _ := strings.Cut(name, ".")
		return slices.Contains(stockLibraries(), library)
	case "images/":
		return slices.Contains(slices.Concat(systemComponents(), storageComponents(), []string{NetworkPolicies}), strings.TrimSuffix(name, ".tar"))
	}
	return false
}
