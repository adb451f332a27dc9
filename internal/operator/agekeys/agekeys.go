// Package agekeys reads the public and private keys with which age encrypts and opens backups.
package agekeys

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxKeyFile = 1 << 20

// Question starts each prompt for what opens a backup.
const Question = "To open the backup, the passphrase"

// Recipient parses a public key. Its error never repeats the text, which may be a private one.
func Recipient(text string) (age.Recipient, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "AGE-SECRET-KEY-") || strings.Contains(text, "PRIVATE KEY") {
		return nil, errors.New("is a private key, which must stay with you; give its public key")
	}
	//nolint:staticcheck // post-quantum keys are taken too, but the age of most distributions cannot make them
	if parsed, err := age.ParseRecipients(strings.NewReader(text)); err == nil && len(parsed) == 1 {
		return parsed[0], nil
	}
	//nolint:staticcheck // SSH keys are the ones that operators have already
	if parsed, err := agessh.ParseRecipient(text); err == nil && !strings.Contains(text, "\n") {
		return parsed, nil
	}
	return nil, errors.New("is not one public key that age can encrypt for: age1pq1..., age1..., ssh-ed25519 ..., or ssh-rsa ... of at least 2048 bits")
}

// Recipients parses public keys that one file can be encrypted for.
func Recipients(texts []string) (recipients []age.Recipient, _ error) {
	for i, text := range texts {
		recipient, err := Recipient(text)
		if err != nil {
			return nil, fmt.Errorf("recipient %d %w", i+1, err)
		}
		recipients = append(recipients, recipient)
	}
	if len(recipients) == 0 {
		return nil, nil
	}
	_, err := age.Encrypt(io.Discard, recipients...)
	return recipients, err
}

// Identities reads a file of age's private keys, or an SSH private key. prompt, which may be nil, asks for the latter's passphrase.
func Identities(path string, prompt func(question string) (string, error)) ([]age.Identity, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxKeyFile))
	if err != nil {
		return nil, err
	}
	if identities, err := age.ParseIdentities(bytes.NewReader(text)); err == nil {
		return identities, nil
	}
	identity, err := agessh.ParseIdentity(text)
	if locked, is := errors.AsType[*ssh.PassphraseMissingError](err); is && locked.PublicKey != nil {
		identity, err = agessh.NewEncryptedSSHIdentity(locked.PublicKey, text, func() ([]byte, error) {
			if prompt == nil {
				return nil, fmt.Errorf("%s has a passphrase, and there is no terminal to ask on", path)
			}
			passphrase, err := prompt(Question + " of " + path)
			return []byte(passphrase), err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a private key of age, nor an Ed25519 or RSA one of OpenSSH", path)
	}
	return []age.Identity{identity}, nil
}
