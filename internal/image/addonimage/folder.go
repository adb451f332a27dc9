package addonimage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/image/build"
	"github.com/slipway/slipway/internal/image/build/scan"
	"github.com/slipway/slipway/internal/image/remote"
)

var programVersion = regexp.MustCompile(`^(v\d+\.\d+)\.\d+$`)

// FromDir makes an add-on's image from a folder laid out as docs/addons.md says. The same files always give the same digest.
func FromDir(ctx context.Context, store *image.Store, a addon.Addon, dir string, opts Options) (image.Summary, error) {
	summary, err := assemble(ctx, store, a, folder(dir), opts)
	if err != nil {
		err = fmt.Errorf("cannot make the add-on %s from %s: %w", a.Field, dir, err)
	}
	return summary, err
}

type folder string

func (f folder) module(_ context.Context, source addon.Source) ([]byte, error) {
	zipped, err := os.ReadFile(filepath.Join(string(f), "modules", modulePath(source)))
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("modules/%s is missing: `go mod download -json %s@%s` fetches it", modulePath(source), source.Module, source.Version)
	}
	return zipped, err
}

// versionOf wants the minor version for which the add-on's manifests were written.
func (f folder) versionOf(program addon.Program) (string, error) {
	var versions map[string]string
	content, err := os.ReadFile(filepath.Join(string(f), "versions.yaml"))
	if err == nil {
		err = yaml.Unmarshal(content, &versions)
	}
	if err != nil {
		return "", fmt.Errorf("versions.yaml: %w", err)
	}
	version, minor := "v"+strings.TrimPrefix(versions[program.Project], "v"), programVersion.FindStringSubmatch(program.Version)[1]
	if match := programVersion.FindStringSubmatch(version); match == nil || match[1] != minor {
		return "", fmt.Errorf("versions.yaml must give %s a version that starts with %s, as in \"%[1]s: %[3]s\"", program.Project, minor, program.Version)
	}
	return version, nil
}

func (f folder) programs(a addon.Addon, order *build.Options) (err error) {
	var list strings.Builder
	for _, program := range a.Programs {
		version, err := f.versionOf(program)
		if err != nil {
			return err
		}
		made, err := base.ImageOfProgram(string(f), program.Name, version)
		if err != nil {
			return err
		} else if len(order.Architectures) > 0 && order.Architectures[0] != made.Arch {
			return fmt.Errorf("bin/%s is for %s, and bin/%s for %s", program.Name, made.Arch, a.Programs[0].Name, order.Architectures[0])
		}
		if err := save(made, filepath.Join(order.Context, filepath.Dir(scan.ArchivesList), program.Name+".tar")); err != nil {
			return err
		}
		order.Name, order.Architectures, order.Args[argumentFor(program)] = a.Name+":"+addon.Tag(version), []string{made.Arch}, made.Ref
		fmt.Fprintf(&list, "oci-archive:%s.tar@%s\n", program.Name, made.Ref)
	}
	if order.Registries, err = remote.New(remote.Options{}); err != nil {
		return err
	}
	return writeFile(filepath.Join(order.Context, scan.ArchivesList), []byte(list.String()))
}

func save(made base.ProgramImage, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(made.Write(file), file.Close())
}
