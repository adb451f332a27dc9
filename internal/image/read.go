package image

import (
	"context"
	"errors"
	"io"
)

// Interruptible returns a reader that fails, with the context's cause, once that has ended.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// ReadUpTo returns at most limit bytes of what open gives, and closes that.
func ReadUpTo(open func() (io.ReadCloser, error), limit int64) ([]byte, error) {
	r, err := open()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(r, limit))
	return content, errors.Join(err, r.Close())
}
