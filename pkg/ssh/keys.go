package ssh

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const agentTimeout = 10 * time.Second

// identity is a key or certificate to offer.
type identity struct {
	name string
	// public is nil for a key whose passphrase hides even that.
	public gossh.PublicKey
	// open returns the private key, for which the user may be asked.
	open func(context.Context) (gossh.Signer, error)
}

func readyIdentity(name string, signer gossh.Signer) identity {
	return identity{name, signer.PublicKey(), func(context.Context) (gossh.Signer, error) { return signer, nil }}
}

// identities returns the keys for a hop in the order of trying, and why others cannot be used.
func (d *Dialer) identities(ctx context.Context, h *hop) (found []identity, problems []error) {
	var inAgent []identity
	if h.agent != "" {
		var err error
		if inAgent, err = d.agents.get(ctx, h.agent, func() ([]identity, error) { return d.listAgent(h.agent) }); err != nil {
			problems = append(problems, fmt.Errorf("the agent at %s: %w", h.agent, err))
		}
	}
	if h.key != "" {
		key, err := d.parseKey(keyFile{"the key in pkData", h.passphrase, h.key}, nil)
		if err != nil {
			return nil, []error{err}
		}
		return append(certified(key, h.certificates), key), nil
	}
	for _, path := range h.keyFiles {
		file := keyFile{path: path, passphrase: h.passphrase}
		key, err := d.keyFiles.get(ctx, file, func() (identity, error) { return d.readKey(file) })
		if err != nil {
			if !h.usualKeys || !errors.Is(err, fs.ErrNotExist) {
				problems = append(problems, err)
			}
			continue
		}
		// The agent signs without asking for the passphrase.
		for _, held := range inAgent {
			if key.public != nil && sameKey(held.public, key.public) {
				key.open = held.open
			}
		}
		found = append(found, certified(key, append([]string{path + "-cert.pub"}, h.certificates...))...)
		found = append(found, key)
	}
	if h.onlyKeyFiles {
		return found, problems
	}
	var others []identity
	for _, held := range inAgent {
		if !slices.ContainsFunc(found, func(key identity) bool { return key.public != nil && sameKey(key.public, held.public) }) {
			others = append(append(others, certified(held, h.certificates)...), held)
		}
	}
	if h.usualKeys {
		return append(others, found...), problems
	}
	return append(found, others...), problems
}

// certified returns an identity for each of the files that holds a certificate of key.
func certified(key identity, files []string) []identity {
	var found []identity
	for _, file := range files {
		certificate, ok := readPublicKey(file).(*gossh.Certificate)
		if ok && key.public != nil && sameKey(certificate.Key, key.public) {
			found = append(found, identity{file, certificate, key.open})
		}
	}
	return found
}

// readPublicKey returns nil if the file has none.
func readPublicKey(path string) gossh.PublicKey {
	content, _ := os.ReadFile(path)
	key, _, _, _, _ := gossh.ParseAuthorizedKey(decodeText(content))
	return key
}

func (d *Dialer) listAgent(path string) ([]identity, error) {
	ctx, cancel := context.WithTimeout(d.alive, agentTimeout)
	defer cancel()
	conn, err := dialAgent(ctx, path)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(d.alive, func() { conn.Close() })
	signers, err := begin(agent.NewClient(conn).Signers).wait(ctx)
	var found []identity
	for _, signer := range signers {
		found = append(found, readyIdentity("the agent's "+gossh.FingerprintSHA256(signer.PublicKey()), signer))
	}
	return found, err
}

// keyFile is a private key and the passphrase that was given for it.
type keyFile struct{ path, passphrase, text string }

func (d *Dialer) readKey(file keyFile) (identity, error) {
	content, err := os.ReadFile(file.path)
	if err != nil {
		return identity{}, err
	}
	file.text = string(content)
	return d.parseKey(file, readPublicKey(strings.TrimSuffix(file.path, ".pub")+".pub"))
}

// parseKey takes the key's public half from public, which may be nil, if the text does not show it.
func (d *Dialer) parseKey(file keyFile, public gossh.PublicKey) (identity, error) {
	content := decodeText([]byte(file.text))
	signer, err := gossh.ParsePrivateKey(content)
	if err == nil {
		return readyIdentity(file.path, signer), nil
	}

	key := identity{name: file.path, public: public}
	var locked *gossh.PassphraseMissingError
	if !errors.As(err, &locked) {
		// A public key, or one on a hardware token, still selects a key of the agent.
		err = fmt.Errorf("%s is not a usable private key in OpenSSH or PEM format (%w)", file.path, err)
		if key.public == nil {
			return identity{}, err
		}
		key.open = func(context.Context) (gossh.Signer, error) { return nil, err }
		return key, nil
	}
	if locked.PublicKey != nil {
		key.public = locked.PublicKey
	}
	key.open = func(ctx context.Context) (gossh.Signer, error) {
		return d.unlocked.get(ctx, file, func() (gossh.Signer, error) { return d.unlock(file, content) })
	}
	return key, nil
}

func (d *Dialer) unlock(file keyFile, content []byte) (gossh.Signer, error) {
	passphrase := file.passphrase
	if passphrase == "" {
		var err error
		if passphrase, err = d.ask("Passphrase for " + file.path + ": "); err != nil {
			return nil, fmt.Errorf("%s needs a passphrase: set pkPasswd or add the key to an agent (%w)", file.path, err)
		}
	}
	signer, err := gossh.ParsePrivateKeyWithPassphrase(content, []byte(passphrase))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, fmt.Errorf("the passphrase for %s is wrong", file.path)
	}
	if err != nil {
		return nil, fmt.Errorf("decrypt %s: %w", file.path, err)
	}
	return signer, nil
}

// lazySigner opens its key only when a server has said that it would accept it.
type lazySigner struct {
	public gossh.PublicKey
	open   func() (gossh.Signer, error)
}

func (s lazySigner) PublicKey() gossh.PublicKey { return s.public }

func (s lazySigner) Sign(rand io.Reader, data []byte) (*gossh.Signature, error) {
	return s.SignWithAlgorithm(rand, data, "")
}

func (s lazySigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*gossh.Signature, error) {
	signer, err := s.open()
	if err != nil {
		return nil, err
	}
	if choosing, ok := signer.(gossh.AlgorithmSigner); ok {
		return choosing.SignWithAlgorithm(rand, data, algorithm)
	}
	return signer.Sign(rand, data)
}
