package install

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/netip"
	"text/template"
)

//go:embed assets
var assets embed.FS

// asset returns an embedded file. The names are constants and the tests use each.
func asset(name string) []byte {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err)
	}
	return content
}

// render fills in an embedded template, whose data is a struct that the tests cover.
func render[T any](name string, data T) []byte {
	functions := template.FuncMap{"family": family}
	var out bytes.Buffer
	if err := template.Must(template.New(name).Funcs(functions).Parse(string(asset(name)))).Execute(&out, data); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// assetsDigest changes whenever an embedded file does.
func assetsDigest() string {
	sum := sha256.New()
	_ = fs.WalkDir(assets, "assets", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := assets.ReadFile(name) // empty for a folder
		sum.Write(append([]byte(name), content...))
		return nil
	})
	return hex.EncodeToString(sum.Sum(nil))
}

// family is nft's word for the kind of an address.
func family(prefix netip.Prefix) string {
	if prefix.Addr().Is4() {
		return "ip"
	}
	return "ip6"
}
