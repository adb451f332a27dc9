package download

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// maxUnknownSize ends a download that would otherwise fill the disk. No release file comes near it.
const maxUnknownSize = 2 << 30

var errChecksum = errors.New("wrong checksum")

// File is content on a server, with the digest that it must have.
type File struct {
	// Name is for messages, and holds no password.
	Name   string
	Digest v1.Hash
	// Size is 0 if the server did not tell it.
	Size int64

	url    string
	http   *http.Client
	client *Client
}

// Open reads the file, reconnecting as needed. The reader ends in an error, not
// io.EOF, unless the content matches the digest.
func (f File) Open(ctx context.Context) (io.ReadCloser, error) {
	hasher, err := v1.Hasher(f.Digest.Algorithm)
	if err != nil {
		return nil, err
	}
	return &reader{ctx: ctx, file: f, hasher: hasher}, nil
}

// request asks for the file from an offset on, and returns a 200 or 206 answer.
func (f File) request(ctx context.Context, method string, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, f.url, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	// Offsets and digests count the bytes as they are stored.
	request.Header.Set("Accept-Encoding", "identity")
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := f.http.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		_ = response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	return response, nil
}

// withoutURL drops the address, which after a redirect is long and may hold a token.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

type reader struct {
	ctx  context.Context
	file File
	// hasher has been given the first offset bytes.
	hasher   hash.Hash
	offset   int64
	body     io.ReadCloser
	failures int
}

func (r *reader) Read(p []byte) (int, error) {
	for {
		var n int
		err := r.connect()
		if err == nil {
			n, err = r.body.Read(p)
		}
		r.hasher.Write(p[:n])
		if r.offset += int64(n); n > 0 {
			r.failures = 0
		}
		switch limit := cmp.Or(r.file.Size, maxUnknownSize); {
		case r.offset > limit:
			return 0, fmt.Errorf("%w: it is longer than %d bytes", errChecksum, limit)
		case err == nil:
			return n, nil
		case r.matches():
			return n, io.EOF
		case r.body != nil && errors.Is(err, io.EOF) && !errors.Is(err, errCut):
			// Where an answer states no length, its end looks the same as a cut.
			if r.offset >= r.file.Size {
				return n, fmt.Errorf("%w: got %s:%x, want %s", errChecksum, r.file.Digest.Algorithm, r.hasher.Sum(nil), r.file.Digest)
			}
			err = fmt.Errorf("%w after %d of %d bytes", errCut, r.offset, r.file.Size)
		}
		_ = r.Close()
		r.failures++
		if err := r.file.client.backOff(r.ctx, r.failures, err); err != nil || n > 0 {
			return n, err
		}
	}
}

func (r *reader) matches() bool { return hex.EncodeToString(r.hasher.Sum(nil)) == r.file.Digest.Hex }

// connect makes sure of a body that goes on at the offset.
func (r *reader) connect() error {
	if r.body != nil {
		return nil
	}
	response, err := r.file.request(r.ctx, http.MethodGet, r.offset)
	if err == nil && response.StatusCode == http.StatusPartialContent {
		if strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", r.offset)) {
			r.body = response.Body
			return nil
		}
		_ = response.Body.Close()
		err = statusError(http.StatusRequestedRangeNotSatisfiable)
	}
	if StatusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		response, err = r.file.request(r.ctx, http.MethodGet, 0)
	}
	if err != nil {
		return err
	}
	// This server sends the whole file again.
	if _, err := io.CopyN(io.Discard, response.Body, r.offset); err != nil {
		_ = response.Body.Close()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: it is shorter than the %d bytes fetched before", errChecksum, r.offset)
		}
		return err
	}
	r.body = response.Body
	return nil
}

func (r *reader) Close() error {
	body := r.body
	if r.body = nil; body == nil {
		return nil
	}
	return body.Close()
}
