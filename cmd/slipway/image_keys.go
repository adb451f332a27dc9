package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/slipway/slipway/internal/image/archive"
)

const passwordVariable = "COSIGN_PASSWORD"

// signingKey reads the file of --sign.
func (a *app) signingKey(ctx context.Context, path string) (signature.Signer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, invalid(fmt.Errorf("--sign: %w", err))
	}
	cure := "give a private key in PEM, such as cosign.key"
	key, err := archive.ParsePrivateKey(text, func() ([]byte, error) {
		cure = "set " + passwordVariable + " to its password"
		if password, set := os.LookupEnv(passwordVariable); set {
			return []byte(password), nil
		}
		ask := a.prompt(ctx, nil)
		if ask == nil {
			return nil, errors.New("the key is encrypted")
		}
		password, err := ask("Password for " + path + ": ")
		return []byte(password), err
	})
	if err != nil {
		return nil, invalid(fmt.Errorf("--sign %s: %w; %s", path, err, cure))
	}
	return key, nil
}

// verifyingKey reads the file of --verify.
func verifyingKey(path string) (signature.Verifier, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, invalid(fmt.Errorf("--verify: %w", err))
	}
	key, err := archive.ParsePublicKey(text)
	if err != nil {
		return nil, invalid(fmt.Errorf("--verify %s: %w; give a public key in PEM, such as cosign.pub", path, err))
	}
	return key, nil
}
