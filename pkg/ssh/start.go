package ssh

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// startTimeout bounds the login shell's start-up files, and sudo.
const startTimeout = 2 * time.Minute

var errNeedsTerminal = errors.New("sudo wants a terminal")

// process is a root shell on the host that waits to be told its command.
type process struct {
	id string
	// streams is the session that carries the command's streams, and control the one that reports
	// its end. They differ when sudo wants a terminal.
	streams, control *session
	stdout, stderr   markedReader
}

// tag marks the process's output, and it and its children in the host's process list.
func (p *process) tag() string { return "slipway-" + p.id }

func (p *process) close() {
	p.streams.close()
	p.control.close()
}

// start may try again, because no command has been named yet.
func (c *Client) start(ctx context.Context, idPrefix string) (*process, error) {
	for reconnected := false; ; {
		withTerminal := c.needsTerminal.Load()
		p, err := c.startOnce(ctx, idPrefix+rand.Text(), withTerminal)
		switch {
		case errors.Is(err, errNeedsTerminal) && !withTerminal:
			c.needsTerminal.Store(true)
		case errors.Is(err, errLost) && !reconnected:
			reconnected = true
		default:
			return p, err
		}
	}
}

func (c *Client) startOnce(ctx context.Context, id string, withTerminal bool) (*process, error) {
	if c.sudoRejected.Load() {
		return nil, c.wrongSudoPassword()
	}
	p, err := c.newProcess(ctx, id, withTerminal)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(startTimeout, func() {
		cancel(fmt.Errorf("the login shell or sudo of %s has started no command in %s", c.link.hop, startTimeout))
	})
	defer deadline.Stop()
	_, err = begin(func() (struct{}, error) {
		err := c.launch(p)
		if err == nil {
			err = c.awaitRoot(ctx, p, deadline)
		}
		if err != nil && ctx.Err() == nil && (p.streams.isLost() || p.control.isLost()) {
			err = p.streams.conn.lost
		}
		return struct{}{}, err
	}).wait(ctx)
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (c *Client) newProcess(ctx context.Context, id string, withTerminal bool) (*process, error) {
	if withTerminal {
		select {
		case c.pairing <- struct{}{}:
			defer func() { <-c.pairing }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	s, err := c.link.newSession(ctx)
	if err != nil {
		return nil, err
	}
	p := &process{id: id, streams: s, control: s}
	p.stdout, p.stderr = newMarkedReader(s.stdout, p.tag()), newMarkedReader(s.stderr, p.tag())
	if withTerminal {
		if p.control, err = c.link.newSession(ctx); err != nil {
			s.close()
			return nil, err
		}
	}
	return p, nil
}

func (c *Client) launch(p *process) error {
	argv := script(becomeScript, p.tag(), script(runScript, p.tag())...)
	if p.control == p.streams {
		if err := p.streams.start(argv); err != nil {
			return fmt.Errorf("%s refuses to run commands", c.link.hop)
		}
		return nil
	}

	if err := p.control.remote.RequestPty("dumb", 24, 80, nil); err != nil {
		return c.sudoError("sudo wants a terminal (requiretty) and the SSH server gives none (PermitTTY)")
	}
	terminal := newMarkedReader(p.control.stdout, p.tag())
	terminalPID, err := c.startAndGetPID(p.control, terminal, script(terminalScript, p.tag(), argv...))
	if err != nil {
		return err
	}
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	pipesPID, err := c.startAndGetPID(p.streams, p.stdout, script(pipesScript, p.tag(), terminalPID))
	if err != nil {
		return err
	}
	_, err = io.WriteString(p.control.stdin, pipesPID+"\n")
	return err
}

func (c *Client) startAndGetPID(s *session, stdout markedReader, argv []string) (string, error) {
	if err := s.start(argv); err != nil {
		return "", fmt.Errorf("%s refuses to run commands", c.link.hop)
	}
	pid, said, err := stdout.next()
	if err != nil {
		return "", c.shellError(said)
	}
	return pid, nil
}

// awaitRoot reads up to the markers of run.sh. The password is sent only in answer to sudo's
// prompt, and nothing else before the markers, so neither can reach the wrong reader.
func (c *Client) awaitRoot(ctx context.Context, p *process, deadline *time.Timer) error {
	for begun, answered := false, false; ; {
		word, said, err := p.stderr.next()
		switch {
		case err != nil && !begun:
			_, printed, _ := p.stdout.next()
			return c.shellError(printed + " " + said)
		case err != nil && strings.Contains(said, "must have a tty"):
			return fmt.Errorf("%s %w: %w", c.link.hop, ErrSudo, errNeedsTerminal)
		case err != nil:
			// A refusal goes on to quote the whole script.
			said, _, _ = strings.Cut(said, " -c ")
			if answered && strings.Contains(said, "incorrect password") {
				c.sudoRejected.Store(true)
				return c.wrongSudoPassword()
			}
			return c.sudoError(cmp.Or(oneLine(said), "sudo failed") + "; log in as root, or as a user who may run any command with sudo")
		case word == "begin":
			begun = true
		case word == "password" && answered:
			c.sudoRejected.Store(true)
			return c.wrongSudoPassword()
		case word == "password":
			deadline.Stop()
			if err := c.answerSudo(ctx, p.streams); err != nil {
				return err
			}
			deadline.Reset(startTimeout)
			answered = true
		case word == "ready":
			if _, printed, err := p.stdout.next(); err != nil {
				return c.shellError(printed)
			}
			return nil
		}
	}
}

func (c *Client) answerSudo(ctx context.Context, s *session) error {
	password := cmp.Or(c.sudoPassword, s.conn.password)
	if password == "" {
		var err error
		if password, err = c.link.dialer.askOnce(ctx, "sudo password for "+c.link.hop.user+": "); err != nil {
			return c.sudoError(fmt.Sprintf("sudo wants a password: set sudoPasswd, sudoPasswdEnv or sudoPasswdFile (%v)", err))
		}
	}
	if strings.ContainsAny(password, "\r\n\x00") {
		return c.sudoError("the sudo password has a line break, which sudo cannot read")
	}
	_, err := io.WriteString(s.stdin, password+"\n")
	return err
}

func (c *Client) sudoError(reason string) error {
	return fmt.Errorf("%s %w: %s", c.link.hop, ErrSudo, reason)
}

func (c *Client) wrongSudoPassword() error {
	return c.sudoError("sudo rejected the password; check sudoPasswd, which defaults to the login's password")
}

func (c *Client) shellError(said string) error {
	return fmt.Errorf("the login shell of %s did not run /bin/sh: %s", c.link.hop, cmp.Or(oneLine(said), "it printed nothing"))
}
