package app

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image"
)

// OverlaysBase reports whether a file of a patch, or one that a Config makes, becomes part of the base.
func OverlaysBase(path string) bool {
	folder, _, nested := strings.Cut(strings.TrimSuffix(path, ".tmpl"), "/")
	return strings.TrimSuffix(path, ".tmpl") == "etc/kubeadm.yml" ||
		(nested && slices.Contains([]string{"bin", "cni", "tools", "statics", "docker", "nvidia"}, folder))
}

// Overlay lays bundles over a base's files, in order. If that changes any, the base gets another digest.
func Overlay(base *image.Payload, bundles ...*Bundle) {
	files := tree{}
	for _, file := range base.Files {
		files[file.Path] = file
	}
	var changes strings.Builder
	for _, bundle := range bundles {
		for _, file := range bundle.Files {
			if strings.HasPrefix(file.Path, "statics/") {
				file.Mode = 0o600
			} else if strings.HasPrefix(file.Path, "bin/") || strings.HasPrefix(file.Path, "cni/") {
				file.Mode = 0o755
			}
			if old := files[file.Path]; OverlaysBase(file.Path) && old.SHA256 != file.SHA256 {
				file.Overlaid = true
				files[file.Path] = file
				fmt.Fprintln(&changes, file.SHA256, file.Mode, file.Path)
			}
		}
	}
	if changes.Len() == 0 {
		return
	}
	base.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(base.Digest+changes.String())))
	base.Files = files.sorted()
}
