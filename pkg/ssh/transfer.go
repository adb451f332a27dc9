package ssh

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// sampleSize is how much of a file shows whether it compresses. Smaller ones are not worth it.
const sampleSize = 128 << 10

// fileError is a cause that the host would report only as a wrong checksum.
type fileError struct {
	path string
	err  error
}

func (e *fileError) Error() string { return e.path + ": " + e.err.Error() }
func (e *fileError) Unwrap() error { return e.err }

// source reads exactly the bytes of a File, which it opens when the first is wanted.
type source struct {
	File
	opened io.ReadCloser
	read   int64
	err    error
	// sample was read ahead and is still to be sent.
	sample []byte
}

func (s *source) Read(p []byte) (int, error) {
	if len(s.sample) > 0 {
		n := copy(p, s.sample)
		s.sample = s.sample[n:]
		return n, nil
	}
	if s.read == s.Size {
		return 0, io.EOF
	}
	if s.opened == nil && s.err == nil {
		if opened, err := s.Open(); err != nil {
			s.err = err
		} else {
			s.opened = opened
		}
	}
	if s.err != nil {
		return 0, &fileError{s.Path, s.err}
	}
	n, err := s.opened.Read(p[:min(int64(len(p)), s.Size-s.read)])
	s.read += int64(n)
	if s.err = err; errors.Is(err, io.EOF) {
		s.err = errors.New("the content is shorter than its stated size")
	}
	return n, nil
}

func (s *source) close() {
	if s.opened != nil {
		s.opened.Close()
		s.opened = nil
	}
}

// compressionPays tries the start of the largest file.
func compressionPays(files []*source) bool {
	largest := slices.MaxFunc(files, func(a, b *source) int { return cmp.Compare(a.Size, b.Size) })
	if largest.Size < sampleSize {
		return false
	}
	sample := make([]byte, sampleSize)
	n, _ := io.ReadFull(largest, sample) // the source repeats its error when it is sent
	largest.sample = sample[:n]
	var packed bytes.Buffer
	err := compress(&packed, func(w io.Writer) error {
		_, err := w.Write(sample[:n])
		return err
	})
	return err == nil && packed.Len() < n*9/10
}

func compress(to io.Writer, write func(io.Writer) error) error {
	// The compressor writes in small pieces, each of which would be a packet.
	buffered := bufio.NewWriterSize(to, 32<<10)
	packer, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	return errors.Join(write(packer), packer.Close(), buffered.Flush())
}

func sendCompressed(files []*source, toHost io.Writer) error {
	return compress(toHost, func(w io.Writer) error { return sendPlain(files, w) })
}

func sendPlain(files []*source, toHost io.Writer) error {
	for _, file := range files {
		if _, err := io.Copy(toHost, file); err != nil {
			return err
		}
		file.close()
	}
	return nil
}
