package base

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
)

// loaderPattern admits only paths that are safe in an archive and a wrapper.
var loaderPattern = regexp.MustCompile(`^(/[\w+-][\w.+-]*)+$`)

const maxLoaderPath = 4096

var errNotELF = errors.New("not a Linux program or library (it has no ELF header)")

// object is what an ELF program or library needs in order to run.
type object struct {
	arch string
	// loader is the absolute path of its interpreter; empty if it is static.
	loader string
	// libraries holds the sonames that it asks for itself.
	libraries []string
}

func (o *object) loaderName() string { return path.Base(o.loader) }

func readObject(source sourceFile) (*object, error) {
	file, err := os.Open(source.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	magic, err := io.ReadAll(io.LimitReader(file, int64(len(elf.ELFMAG))))
	if err != nil {
		return nil, err
	}
	if string(magic) != elf.ELFMAG {
		return nil, errNotELF
	}
	parsed, err := elf.NewFile(file)
	if err != nil {
		return nil, fmt.Errorf("cut short or damaged (%w)", err)
	}

	var o object
	switch is64 := parsed.Class == elf.ELFCLASS64 && parsed.Data == elf.ELFDATA2LSB; {
	case is64 && parsed.Machine == elf.EM_X86_64:
		o.arch = "amd64"
	case is64 && parsed.Machine == elf.EM_AARCH64:
		o.arch = "arm64"
	default:
		return nil, fmt.Errorf("built for %s; only amd64 and arm64 are supported", strings.TrimPrefix(parsed.Machine.String(), "EM_"))
	}
	for _, segment := range parsed.Progs {
		if segment.Filesz > 0 && segment.Off+segment.Filesz > uint64(source.info.Size()) {
			return nil, errors.New("cut short: its header describes a longer file")
		}
		if segment.Type == elf.PT_INTERP {
			if o.loader, err = readLoader(segment); err != nil {
				return nil, err
			}
		}
	}
	if o.libraries, err = parsed.ImportedLibraries(); err != nil {
		return nil, fmt.Errorf("cut short or damaged (%w)", err)
	}
	return &o, nil
}

func readLoader(segment *elf.Prog) (string, error) {
	data, err := io.ReadAll(io.LimitReader(segment.Open(), maxLoaderPath))
	if err != nil {
		return "", err
	}
	loader, _, _ := strings.Cut(string(data), "\x00")
	if !loaderPattern.MatchString(loader) {
		return "", fmt.Errorf("its loader %.80q is not a plain absolute path", loader)
	}
	return loader, nil
}
