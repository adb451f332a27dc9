package download

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// storingPatience multiplies the patience for a registry that is given a blob, which it may move or hash before it answers.
const storingPatience = 10

// watchUpload puts off the timer for as long as the request's body is being taken, until answered is called.
func watchUpload(request *http.Request, timer *time.Timer, patience time.Duration) (answered func()) {
	if request.Method == http.MethodPut {
		patience *= storingPatience
		timer.Reset(patience)
	}
	if request.Body == nil || request.Body == http.NoBody {
		return func() {}
	}
	body := &sentBody{ReadCloser: request.Body, timer: timer, patience: patience}
	request.Body = body
	return func() {
		body.mu.Lock()
		defer body.mu.Unlock()
		body.timer = nil
	}
}

type sentBody struct {
	io.ReadCloser
	patience time.Duration

	mu    sync.Mutex
	timer *time.Timer
}

func (b *sentBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Reset(b.patience)
	}
	return n, err
}
