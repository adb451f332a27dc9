package base

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
)

// Only segments are read here, as the kernel and the loader do. elf.File goes
// by the section table, which working programs may lack, or have damaged by
// patchelf, as conda-forge's Kubernetes does.

const (
	maxNameLength     = 4096
	maxDynamicEntries = 4096
)

// loaderPattern admits only paths that are safe in an archive and a wrapper.
var loaderPattern = regexp.MustCompile(`^(/[\w+-][\w.+-]*)+$`)

var (
	errNotELF   = errors.New("not a Linux program or library (it has no ELF header)")
	errCutShort = errors.New("cut short or damaged")
)

// object is what an ELF program or library needs in order to run.
type object struct {
	arch string
	// loader is the absolute path of its interpreter; empty if it is static.
	loader string
	// libraries holds the sonames that it asks for itself.
	libraries []string
}

func (o *object) loaderName() string { return path.Base(o.loader) }

type elfReader struct {
	file     io.ReaderAt
	size     uint64
	segments []elf.Prog64
}

func readObject(source sourceFile) (*object, error) {
	file, err := os.Open(source.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	r := &elfReader{file: file, size: uint64(source.info.Size())}
	var o object
	if o.arch, err = r.readHeaders(); err != nil {
		return nil, err
	}
	for _, segment := range r.segments {
		if segment.Filesz > 0 && (segment.Filesz > r.size || segment.Off > r.size-segment.Filesz) {
			return nil, errCutShort
		}
		switch elf.ProgType(segment.Type) {
		case elf.PT_INTERP:
			o.loader, err = r.loader(segment)
		case elf.PT_DYNAMIC:
			o.libraries, err = r.libraries(segment)
		}
		if err != nil {
			return nil, err
		}
	}
	return &o, nil
}

func (r *elfReader) read(offset uint64, into any) error {
	size := binary.Size(into)
	if offset > r.size || uint64(size) > r.size-offset {
		return errCutShort
	}
	return binary.Read(io.NewSectionReader(r.file, int64(offset), int64(size)), binary.LittleEndian, into)
}

func (r *elfReader) readHeaders() (arch string, err error) {
	magic := make([]byte, min(r.size, uint64(len(elf.ELFMAG))))
	if err := r.read(0, magic); err != nil {
		return "", err
	}
	if string(magic) != elf.ELFMAG {
		return "", errNotELF
	}
	var header elf.Header64
	if err := r.read(0, &header); err != nil {
		return "", err
	}

	machine := elf.Machine(header.Machine)
	switch {
	case elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(header.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return "", errors.New("built for a 32-bit or big-endian machine; only amd64 and arm64 are supported")
	case machine == elf.EM_X86_64:
		arch = "amd64"
	case machine == elf.EM_AARCH64:
		arch = "arm64"
	default:
		return "", fmt.Errorf("built for %s; only amd64 and arm64 are supported", strings.TrimPrefix(machine.String(), "EM_"))
	}
	r.segments = make([]elf.Prog64, header.Phnum)
	return arch, r.read(header.Phoff, r.segments)
}

// text reads the string that starts at an offset and ends at a zero byte.
func (r *elfReader) text(offset uint64) (string, error) {
	data := make([]byte, min(maxNameLength, r.size-min(offset, r.size)))
	if err := r.read(offset, data); err != nil {
		return "", err
	}
	text, _, ended := strings.Cut(string(data), "\x00")
	if !ended {
		return "", errCutShort
	}
	return text, nil
}

func (r *elfReader) loader(segment elf.Prog64) (string, error) {
	loader, err := r.text(segment.Off)
	if err == nil && !loaderPattern.MatchString(loader) {
		err = fmt.Errorf("its loader %.80q is not a plain absolute path", loader)
	}
	return loader, err
}

func (r *elfReader) libraries(segment elf.Prog64) ([]string, error) {
	entries := make([]elf.Dyn64, min(maxDynamicEntries, segment.Filesz/uint64(binary.Size(elf.Dyn64{}))))
	if err := r.read(segment.Off, entries); err != nil {
		return nil, err
	}
	var table uint64
	var needed []uint64
	for _, entry := range entries {
		tag := elf.DynTag(entry.Tag)
		if tag == elf.DT_NULL {
			break
		}
		switch tag {
		case elf.DT_STRTAB:
			table = entry.Val
		case elf.DT_NEEDED:
			needed = append(needed, entry.Val)
		}
	}

	var sonames []string
	for _, place := range needed {
		soname, err := r.textAtAddress(table + place)
		if err != nil {
			return nil, err
		}
		sonames = append(sonames, soname)
	}
	return sonames, nil
}

// textAtAddress is text for an address in the loaded program.
func (r *elfReader) textAtAddress(address uint64) (string, error) {
	for _, s := range r.segments {
		if elf.ProgType(s.Type) == elf.PT_LOAD && address >= s.Vaddr && address-s.Vaddr < s.Filesz {
			return r.text(s.Off + address - s.Vaddr)
		}
	}
	return "", errCutShort
}
