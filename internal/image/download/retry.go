package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/slipway/slipway/internal/drivers/sockerr"
)

// maxAttempts counts the tries in a row that gain nothing.
const maxAttempts = 4

var errCut = errors.New("the connection was cut")

// ErrNotFound means that the server has no such file or image.
var ErrNotFound = errors.New("not found")

// statusError is an HTTP status other than the one hoped for.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

func (e statusError) Is(target error) bool { return target == ErrNotFound && e == http.StatusNotFound }

// StatusOf returns 0 for an error that is not a server's answer.
func StatusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode
	}
	status, _ := errors.AsType[statusError](err)
	return int(status)
}

// Transient names all that is worth another try. A refused connection, an
// unknown name and a bad certificate are not.
func Transient(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Timeout() {
		return true
	}
	broken := []error{errStalled, errCut, io.EOF, io.ErrUnexpectedEOF}
	busy := []int{
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}
	return slices.Contains(busy, StatusOf(err)) || sockerr.Broken(err) ||
		slices.ContainsFunc(broken, func(kind error) bool { return errors.Is(err, kind) })
}

// backOff waits and returns nil if the attempt that ended in err should be followed by another.
// It is no wait.Backoff, because a download that gains bytes starts its count again.
func (c *Client) backOff(ctx context.Context, attempt int, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !Transient(err):
		return err
	case attempt >= maxAttempts:
		return fmt.Errorf("%w (tried %d times)", err, attempt)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(cmp.Or(c.Pause, defaultPause) << (attempt - 1)):
		return nil
	}
}

func retry[T any](ctx context.Context, c *Client, try func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		result, err := try()
		if err == nil {
			return result, nil
		}
		if err := c.backOff(ctx, attempt, err); err != nil {
			return result, err
		}
	}
}
