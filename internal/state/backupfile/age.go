package backupfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"filippo.io/age"

	"github.com/slipway/slipway/internal/operator/agekeys"
)

const (
	ageIntro = "age-encryption.org/"
	// summaryStanza is in the header of a file for recipients, which a later backup has no key to open. age passes over it.
	summaryStanza = "slipway-backup"
	// passphraseCost takes 128 MiB. age's own would take twice as much.
	passphraseCost = 17
)

// ErrLocked means that a backup is encrypted, and that no key at hand opens it.
var ErrLocked = errors.New("is encrypted")

// Protection says for whom a backup is encrypted. With the zero value it is not.
type Protection struct {
	Recipients []age.Recipient
	Passphrase string
}

// Encrypts reports whether the backup is an age file.
func (p Protection) Encrypts() bool { return len(p.Recipients) > 0 || p.Passphrase != "" }

// Extension is the usual end of the backup's name.
func (p Protection) Extension() string {
	if p.Encrypts() {
		return ".tar.gz.age"
	}
	return ".tar.gz"
}

func (p Protection) encrypt(w io.Writer, about summary) (io.WriteCloser, error) {
	switch {
	case p.Passphrase != "":
		recipient, err := age.NewScryptRecipient(p.Passphrase)
		if err != nil {
			return nil, err
		}
		recipient.SetWorkFactor(passphraseCost)
		defer makeRoomForScrypt()()
		return age.Encrypt(w, recipient)
	case len(p.Recipients) > 0:
		return age.Encrypt(w, append([]age.Recipient{summarising{p.Recipients[0], about}}, p.Recipients[1:]...)...)
	}
	return unencrypted{w}, nil
}

// makeRoomForScrypt gives free memory back now, and scrypt's own when its result is called.
// The collector would otherwise let the heap grow to twice what scrypt took.
func makeRoomForScrypt() (done func()) {
	debug.FreeOSMemory()
	return debug.FreeOSMemory
}

type unencrypted struct{ io.Writer }

func (unencrypted) Close() error { return nil }

// summarising adds a summary to what a recipient puts into the header.
type summarising struct {
	age.Recipient
	about summary
}

func (s summarising) WrapWithLabels(fileKey []byte) (stanzas []*age.Stanza, labels []string, err error) {
	if labelled, is := s.Recipient.(age.RecipientWithLabels); is {
		stanzas, labels, err = labelled.WrapWithLabels(fileKey)
	} else {
		stanzas, err = s.Wrap(fileKey)
	}
	encoded, _ := json.Marshal(s.about) // plain data always encodes
	return append(stanzas, &age.Stanza{Type: summaryStanza, Body: encoded}), labels, err
}

// Keys open an encrypted backup.
type Keys struct {
	// Identities are files of private keys.
	Identities []string
	// Key, which may be nil, is one in memory.
	Key age.Identity
	// Passphrase, if it is not nil, is called for a backup that has one. It may return "".
	Passphrase func() (string, error)
	// Prompt, which may be nil, asks for a passphrase.
	Prompt func(question string) (string, error)
}

// lock is the header of an age file.
type lock struct {
	header       []byte
	byPassphrase bool
	// about is nil unless Slipway has encrypted the file for recipients.
	about *summary
}

// lockOf returns nil for a file that is not age's.
func lockOf(file io.ReaderAt) (*lock, error) {
	intro := make([]byte, len(ageIntro))
	if n, _ := file.ReadAt(intro, 0); string(intro[:n]) != ageIntro { // the next read reports a failure
		return nil, nil
	}
	header, err := age.ExtractHeader(io.NewSectionReader(file, 0, maxSmallEntry))
	if err != nil {
		return nil, damaged(err)
	}
	found := &lock{header: header}
	_, _ = age.DecryptHeader(header, found) // which only shows it the stanzas
	return found, nil
}

// Unwrap notes what the header says, and opens nothing.
func (l *lock) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	for _, stanza := range stanzas {
		l.byPassphrase = l.byPassphrase || stanza.Type == "scrypt"
		if stanza.Type == summaryStanza && json.Unmarshal(stanza.Body, &l.about) != nil {
			l.about = nil
		}
	}
	return nil, age.ErrIncorrectIdentity
}

// open returns what opens the file again at no cost.
func (l *lock) open(keys Keys) (age.Identity, error) {
	identities, mismatch, err := l.identities(keys)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLocked, err)
	}
	if l.byPassphrase {
		defer makeRoomForScrypt()()
	}
	fileKey, err := age.DecryptHeader(l.header, identities...)
	if _, none := errors.AsType[*age.NoIdentityMatchError](err); none {
		return nil, fmt.Errorf("%w, %s", ErrLocked, mismatch)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLocked, err)
	}
	return age.NewInjectedFileKeyIdentity(fileKey), nil
}

// identities also returns the words for when none of them fits.
func (l *lock) identities(keys Keys) (identities []age.Identity, mismatch string, err error) {
	if keys.Key != nil {
		return []age.Identity{keys.Key}, "for another key", nil
	} else if !l.byPassphrase {
		for _, path := range keys.Identities {
			found, err := agekeys.Identities(path, keys.Prompt)
			if identities = append(identities, found...); err != nil {
				return nil, "", err
			}
		}
		if len(identities) == 0 {
			return nil, "", errors.New("name the private key of one of its recipients with --identity")
		}
		return identities, "for other keys than --identity has", nil
	}
	var passphrase string
	if keys.Passphrase != nil {
		passphrase, err = keys.Passphrase()
	}
	if passphrase == "" && keys.Prompt != nil {
		passphrase, err = keys.Prompt(agekeys.Question)
	}
	if err != nil {
		return nil, "", err
	} else if passphrase == "" {
		return nil, "", errors.New("give its passphrase with --passphrase-file")
	}
	identity, err := age.NewScryptIdentity(passphrase)
	return []age.Identity{identity}, "with another passphrase", err
}
