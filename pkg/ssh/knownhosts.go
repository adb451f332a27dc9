package ssh

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/gofrs/flock"
	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts trusts a host's key on first use.
type knownHosts struct {
	// file is where new keys go, unless it is empty or readOnly is set.
	file     string
	readOnly bool
	logf     func(format string, args ...any)

	mu sync.Mutex
	// accepted has the new keys that were not written down.
	accepted map[string]gossh.PublicKey
	latest   atomic.Pointer[parsedFiles]
}

// parsedFiles serve all hosts for as long as the files stay the same.
type parsedFiles struct {
	// contents are by the files' names.
	contents map[string][]byte
	callback gossh.HostKeyCallback
}

// parse takes too long to repeat for each of a thousand hosts.
func (k *knownHosts) parse(names []string) (_ *parsedFiles, err error) {
	var files []string
	parsed := &parsedFiles{contents: map[string][]byte{}}
	for _, name := range names {
		if content, err := os.ReadFile(name); name != "" && !errors.Is(err, fs.ErrNotExist) {
			if err != nil {
				return nil, err
			}
			files, parsed.contents[name] = append(files, name), content
		}
	}
	if latest := k.latest.Load(); latest != nil && maps.EqualFunc(latest.contents, parsed.contents, bytes.Equal) {
		return latest, nil
	}
	if parsed.callback, err = knownhosts.New(files...); err != nil {
		return nil, err
	}
	k.latest.Store(parsed)
	return parsed, nil
}

// records is what the files say about one host.
type records struct {
	keys         []knownhosts.KnownKey
	hasAuthority bool
	verify       func(gossh.PublicKey) error
}

func (k *knownHosts) read(h *hop) (*records, error) {
	parsed, err := k.parse(append([]string{k.file}, h.knownHosts...))
	if err != nil {
		return nil, fmt.Errorf("%w: read the known hosts: %w", ErrHostKey, err)
	}
	r := &records{verify: func(key gossh.PublicKey) error { return parsed.callback(h.knownAs, &net.TCPAddr{}, key) }}

	// The library lists a host's keys only in answer to a wrong one.
	wrong, err := gossh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil, err
	}
	if listing, ok := errors.AsType[*knownhosts.KeyError](r.verify(wrong)); ok {
		for _, known := range listing.Want {
			if isAuthority(known) {
				r.hasAuthority = true
			} else {
				r.keys = append(r.keys, known)
			}
		}
	}
	return r, nil
}

func isAuthority(known knownhosts.KnownKey) bool {
	content, _ := os.ReadFile(known.Filename) // without it, the key counts as the host's own
	lines := strings.Split(string(content), "\n")
	return known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority")
}

func (k *knownHosts) algorithms(h *hop) ([]string, error) {
	r, err := k.read(h)
	if err != nil {
		return nil, err
	}
	var recorded, certified []string
	for _, known := range r.keys {
		recorded = append(recorded, known.Key.Type())
	}
	algorithms := keyAlgorithms(recorded, nil)
	if r.hasAuthority {
		for _, algorithm := range algorithms {
			certified = append(certified, algorithm+"-cert-v01@openssh.com")
		}
	}
	return append(certified, algorithms...), nil
}

func (k *knownHosts) check(ctx context.Context, h *hop, key gossh.PublicKey) error {
	if known, err := k.verify(h, key); known || err != nil {
		return err
	}
	key = plainKey(key)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.file != "" && !k.readOnly {
		return k.record(ctx, h, key)
	}
	if earlier, ok := k.accepted[h.knownAs]; ok && !sameKey(earlier, key) {
		return fmt.Errorf("%w: the key of %s changed to %s during this run", ErrHostKey, h.address(), describeKey(key))
	}
	k.accepted[h.knownAs] = key
	return nil
}

// verify returns false and no error for a key that may be recorded.
func (k *knownHosts) verify(h *hop, shown gossh.PublicKey) (known bool, err error) {
	r, err := k.read(h)
	if err != nil {
		return false, err
	}
	verdict := r.verify(shown)
	if verdict == nil {
		return true, nil
	}
	key, name := plainKey(shown), knownhosts.Normalize(h.knownAs)
	var revoked *knownhosts.RevokedError
	switch {
	case errors.As(r.verify(key), &revoked):
		return false, fmt.Errorf("%w: the key of %s is revoked in %s:%d; give the host a new one",
			ErrHostKey, name, revoked.Revoked.Filename, revoked.Revoked.Line)
	case slices.ContainsFunc(r.keys, func(known knownhosts.KnownKey) bool { return sameKey(known.Key, key) }):
		return true, nil
	case len(r.keys) > 0:
		old := r.keys[0]
		return false, fmt.Errorf("%w: the key of %s has changed to %s from the one in %s:%d. Someone may be intercepting the connection; if the host was reinstalled, run:\n  %s",
			ErrHostKey, name, describeKey(key), old.Filename, old.Line, shellescape.QuoteCommand([]string{"ssh-keygen", "-R", name, "-f", old.Filename}))
	case r.hasAuthority && !sameKey(key, shown):
		return false, fmt.Errorf("%w: the certificate of %s is not valid (%w); renew it, or pin %s in hostKeys", ErrHostKey, name, verdict, gossh.FingerprintSHA256(key))
	case h.strict:
		return false, fmt.Errorf("%w: %s is unknown and checking is strict; if %s is its key, pin that in hostKeys or add the host to %s",
			ErrHostKey, name, describeKey(key), strings.Join(slices.DeleteFunc(append([]string{k.file}, h.knownHosts...), func(file string) bool { return file == "" }), " or "))
	}
	return false, nil
}

func (k *knownHosts) record(ctx context.Context, h *hop, key gossh.PublicKey) error {
	failed := func(err error) error {
		return fmt.Errorf("%w: record the key of %s in %s: %w", ErrHostKey, h.address(), k.file, err)
	}
	if err := os.MkdirAll(filepath.Dir(k.file), 0o700); err != nil {
		return failed(err)
	}
	lock := flock.New(k.file + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return failed(err)
	}
	defer lock.Close()
	// Another process may have been first.
	if known, err := k.verify(h, key); known || err != nil {
		return err
	}
	line := knownhosts.Line([]string{h.knownAs}, key) + "\n"
	if old, _ := os.ReadFile(k.file); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	file, err := os.OpenFile(k.file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return failed(err)
	}
	_, err = file.WriteString(line)
	if err := errors.Join(err, file.Close()); err != nil {
		return failed(err)
	}
	k.logf("recorded the key of %s, %s, in %s", h.address(), describeKey(key), k.file)
	return nil
}
