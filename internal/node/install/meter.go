package install

import (
	"io"
	"sync/atomic"

	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Metered returns the files such that reading them counts as one transfer, if that is worth showing.
func Metered(what string, files []infradriver.File, progress Progress) []infradriver.File {
	metered := make([]infradriver.File, len(files))
	for i, blob := range meteredBlobs(what, files, progress) {
		metered[i] = blob.File
	}
	return metered
}

func meteredBlobs(what string, files []infradriver.File, progress Progress) []spread.Blob {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	var done atomic.Int64
	count := func(n int64) {
		const everyMiB = 20
		now := done.Add(n)
		if total >= largeFile && n > 0 && (now == total || now>>everyMiB != (now-n)>>everyMiB) {
			progress.Bytes(what, min(now, total), total)
		}
	}
	blobs := make([]spread.Blob, len(files))
	for i, file := range files {
		blobs[i] = spread.Blob{File: file, Passed: func() { count(file.Size) }}
		blobs[i].Open = func() (io.ReadCloser, error) {
			content, err := file.Open()
			return countingReader{content, count}, err
		}
	}
	return blobs
}

type countingReader struct {
	io.ReadCloser
	count func(int64)
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.count(int64(n))
	return n, err
}
