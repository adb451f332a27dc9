package sbom

import (
	"cmp"
	"debug/buildinfo"
	"debug/elf"
	"io"
	"path"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
)

// releasedWith has the programs of a base that are not called as their version's label is.
var releasedWith = map[string]string{
	"kubeadm": "kubernetes", "kubelet": "kubernetes", "kubectl": "kubernetes",
	"ctr": "containerd", "containerd-shim-runc-v2": "containerd",
}

// programs finds the ELF files, shared libraries included, and whatever else a label gives a version.
func programs(payload *image.Payload) (found []cdx.Component, _ error) {
	for _, file := range payload.Files {
		if strings.HasPrefix(file.Path, embedded.Dir+"/") {
			continue
		}
		isELF, built, err := examine(file)
		if err != nil {
			return nil, err
		}
		name := path.Base(file.Path)
		version := payload.Labels[image.LabelVersionPrefix+cmp.Or(releasedWith[name], name)]
		if path.Dir(file.Path) == "cni" {
			version = payload.Labels[image.LabelVersionPrefix+"cni"]
		}
		// Such a script only starts the program of that name.
		_, isWrapper := payload.File("tools/" + name)
		if !isELF && (version == "" || file.Mode&0o100 == 0 || isWrapper) {
			continue
		}
		c := located("program", name, version, file.Path, file.SHA256)
		if built != nil && strings.HasPrefix(built.Main.Version, "v") {
			c.Version = cmp.Or(c.Version, built.Main.Version)
			c.PackageURL = "pkg:golang/" + built.Main.Path + "@" + strings.ReplaceAll(built.Main.Version, "+", "%2B")
		}
		if strings.Contains(name, ".so.") || strings.HasSuffix(name, ".so") {
			c.Type = cdx.ComponentTypeLibrary
		}
		found = append(found, c)
	}
	return found, nil
}

// examine returns no build information for a program that Go did not build.
func examine(file image.File) (isELF bool, built *buildinfo.BuildInfo, _ error) {
	content, err := file.Open()
	if err != nil {
		return false, nil, err
	}
	defer content.Close()
	start, err := io.ReadAll(io.LimitReader(content, int64(len(elf.ELFMAG))))
	if isELF = string(start) == elf.ELFMAG; isELF {
		if unpacked, ok := content.(io.ReaderAt); ok {
			built, _ = buildinfo.Read(unpacked)
		}
	}
	return isELF, built, err
}
