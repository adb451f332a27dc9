package backupfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
)

// spool holds a snapshot on disk: its check jumps about in it, and tar needs its size ahead of it.
type spool struct {
	file    *os.File
	discard func()
	size    int64
	sum     hash.Hash
}

func newSpool(folder, name string) (*spool, error) {
	file, discard, err := scratchIn(folder, name)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can go, a killed run then leaves none
	return &spool{file: file, discard: discard, sum: sha256.New()}, nil
}

func (s *spool) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.size += int64(n)
	s.sum.Write(p[:n])
	return n, err
}

func (s *spool) check(uid string, encryption []byte) (data, error) {
	return checkSnapshot(s.file, s.size, uid, encryption)
}

func (s *spool) part() part {
	return part{entry{snapshotEntry, s.size, hex.EncodeToString(s.sum.Sum(nil))}, io.NewSectionReader(s.file, 0, s.size)}
}

// scratchIn makes a private file, in the place of one that a killed run left.
func scratchIn(folder, name string) (file *os.File, discard func(), err error) {
	scratch := filepath.Join(folder, ".slipway-"+name)
	_ = os.Remove(scratch) // if it stays, making it fails
	if file, err = os.OpenFile(scratch, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return nil, nil, fmt.Errorf("cannot write to the folder %s: %w", folder, errors.Unwrap(err))
	}
	return file, func() { _, _ = file.Close(), os.Remove(scratch) }, nil
}
