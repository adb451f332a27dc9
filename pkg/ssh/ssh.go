// Package ssh runs commands as root on Linux hosts, and installs files there. It logs in as
// OpenSSH would, through bastions if need be, checks host keys, and uses sudo where it must.
package ssh

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// The kinds of failure, for [errors.Is].
var (
	// ErrUnreachable is a host or bastion that does not answer, or a connection that was lost.
	ErrUnreachable = errors.New("unreachable")
	// ErrAuthentication is a login that was rejected, or that lacks a usable key or password.
	ErrAuthentication = errors.New("login failed")
	// ErrHostKey is a host key that has changed, is not the pinned one, or is unknown in strict mode.
	ErrHostKey = errors.New("host key refused")
	// ErrSudo is a user who logged in but cannot become root.
	ErrSudo = errors.New("cannot become root")
	// ErrForwardingRefused is an SSH server that prohibits TCP forwarding.
	ErrForwardingRefused = errors.New("TCP forwarding refused")
)

// Target is a host and the way to log in to it. A zero Port, User, KeyFile or Bastions is taken
// from the OpenSSH configuration; failing that it is 22, root, the agent and the usual key files,
// and none.
type Target struct {
	// Host is an address, a name, or an alias from the OpenSSH configuration.
	Host string
	Port int
	User string
	// KeyFile is a private key. A leading ~ is the home folder; KeyFile-cert.pub is its certificate.
	KeyFile string
	// Key is the text of a private key, to use instead of KeyFile.
	Key           string
	KeyPassphrase string
	Password      string
	// SudoPassword defaults to Password.
	SudoPassword string
	// Bastions lead to the host, the first hop first.
	Bastions []Target
	// HostKeys are SHA256: fingerprints or authorized_keys lines. If there are any, the host must
	// show one of them, and no known_hosts file is consulted.
	HostKeys []string
	// Strict refuses a host key that is neither pinned nor recorded.
	Strict bool
}

// Options adjusts a Dialer.
type Options struct {
	// KnownHosts is the file where new host keys are recorded. The user's ~/.ssh/known_hosts is
	// read too, and never written.
	KnownHosts string
	// ReadOnly remembers new host keys only until the Dialer is closed.
	ReadOnly bool
	// ConfigFile is the OpenSSH configuration; ~/.ssh/config by default.
	ConfigFile string
	// Prompt asks the user for a secret, one question at a time. It is nil if nobody can be asked.
	Prompt func(question string) (string, error)
	// Log receives detail for a log, concurrently. It may be nil.
	Log func(string)
}

// Command is a program and its arguments, which no shell interprets. Any stream may be nil.
type Command struct {
	Argv           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Independent keeps the command out of the series of [Client.SetSeries]: it ends none, and none ends it.
	Independent bool
}

// ExitError is a command that ran and failed. One that a signal ended has 128 plus its number.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("exited with %d", e.Code) }

// File is content to install on a host, owned by root.
type File struct {
	// Path is absolute, with forward slashes.
	Path string
	Mode fs.FileMode
	Size int64
	// SHA256 is the content's checksum, in hex.
	SHA256 string
	// Open is called at most once.
	Open func() (io.ReadCloser, error)
}
