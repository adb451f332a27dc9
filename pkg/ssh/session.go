package ssh

import (
	"errors"
	"io"
	"sync"

	gossh "golang.org/x/crypto/ssh"
)

// session is one channel, for one program.
type session struct {
	remote         *gossh.Session
	conn           *connection
	stdin          io.WriteCloser
	stdout, stderr io.Reader
	close          func()
}

func newSession(remote *gossh.Session, conn *connection, release func()) (*session, error) {
	s := &session{remote: remote, conn: conn}
	s.close = sync.OnceFunc(func() {
		release()
		// On a stalled connection this waits until the keep-alive gives up.
		go remote.Close()
	})
	var errs [3]error
	s.stdin, errs[0] = remote.StdinPipe()
	s.stdout, errs[1] = remote.StdoutPipe()
	s.stderr, errs[2] = remote.StderrPipe()
	if err := errors.Join(errs[:]...); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) start(argv []string) error { return s.remote.Start(loginLine(argv)) }

// wait returns how the program ended: nil, an *ExitError, or the loss of the connection.
func (s *session) wait() error {
	err := s.remote.Wait()
	var exit *gossh.ExitError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &exit):
		return &ExitError{Code: exit.ExitStatus()}
	}
	return s.conn.lost
}

// isLost tells a stream that ended with its connection from one that the program ended.
func (s *session) isLost() bool {
	if _, _, err := s.conn.client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		s.conn.end()
	}
	return s.conn.alive.Err() != nil
}
