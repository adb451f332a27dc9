package download

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Read returns a file that fits in memory, for a caller that checks it in a way of its own.
func (c *Client) Read(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	file := c.fileAt(address)
	content, err := retry(ctx, c, func() ([]byte, error) {
		response, err := file.request(ctx, http.MethodGet, 0)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(io.LimitReader(response.Body, limit))
	})
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", file.Name, err)
	}
	return content, nil
}
