package download

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowTaker takes a byte of the request after each pause.
type slowTaker time.Duration

func (s slowTaker) RoundTrip(r *http.Request) (*http.Response, error) {
	for {
		select {
		case <-r.Context().Done():
			return nil, r.Context().Err()
		case <-time.After(time.Duration(s)):
		}
		if _, err := r.Body.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
			return &http.Response{Body: http.NoBody}, nil
		}
	}
}

func TestALongUploadIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for pause, want := range map[time.Duration]error{defaultPatience / 2: nil, defaultPatience * 2: errStalled} {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, "https://registry.invalid/", strings.NewReader("ten bytes."))
			if err != nil {
				t.Fatal(err)
			}
			response, err := (&Client{Transport: slowTaker(pause)}).Guarded().RoundTrip(request)
			if !errors.Is(err, want) {
				t.Errorf("a byte every %s: got %v, want %v", pause, err, want)
			}
			if err == nil {
				response.Body.Close()
			}
		}
	})
}
