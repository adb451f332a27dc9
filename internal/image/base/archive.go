package base

import (
	"archive/tar"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	modeProgram = 0o755
	modeDir     = 0o755
	modePublic  = 0o644
	modePrivate = 0o600

	tarBlock = 512
)

// content is bytes of a known size that are produced only when they are written.
type content struct {
	size  int64
	write func(io.Writer) error
}

func bytesContent(data []byte) content {
	return content{size: int64(len(data)), write: func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

// content fails if the file is no longer the one that was checked. Some are
// read twice, and must give the same bytes.
func (s sourceFile) content() content {
	return content{size: s.info.Size(), write: func(w io.Writer) error {
		file, err := os.Open(s.path)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := io.Copy(w, io.LimitReader(file, s.info.Size())); err != nil {
			return err
		}
		now, err := file.Stat()
		if err == nil && (now.Size() != s.info.Size() || !now.ModTime().Equal(s.info.ModTime())) {
			err = fmt.Errorf("%s changed while it was being read: try again", s.path)
		}
		return err
	}}
}

// member is a file, folder or link of an archive.
type member struct {
	content
	mode int64
	// link, if set, makes it a symbolic link to that path.
	link string
}

// archive is a tar archive, by path; that of a folder ends in a slash. It holds
// no owner, time or order, so the same members always give the same bytes.
type archive map[string]member

// withParents adds the folders that the members lie in.
func (a archive) withParents() archive {
	all := archive{}
	for name := range a {
		for dir := path.Dir(strings.TrimSuffix(name, "/")); dir != "."; dir = path.Dir(dir) {
			all[dir+"/"] = member{mode: modeDir}
		}
	}
	maps.Copy(all, a)
	return all
}

func (a archive) write(w io.Writer) error {
	all := a.withParents()
	out := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		m := all[name]
		header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: m.mode, Size: m.size, ModTime: time.Unix(0, 0)}
		if strings.HasSuffix(name, "/") {
			header.Typeflag = tar.TypeDir
		} else if m.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, m.link
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg {
			if err := m.write(out); err != nil {
				return err
			}
		}
	}
	return out.Close()
}

// size is exact when every name is ASCII and fits a header's 100 bytes, as
// those of an OCI layout do. Otherwise it is a little low.
func (a archive) size() int64 {
	blocks := int64(2) // the end marker
	for _, m := range a.withParents() {
		blocks += 1 + (m.size+tarBlock-1)/tarBlock
	}
	return blocks * tarBlock
}
