package pki

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
)

// EncryptionConfig is the file with the key by which the API server encrypts Secrets.
const EncryptionConfig = "pki/encryption/config.yaml"

// EncryptionKey is the name of Slipway's key in it.
const EncryptionKey = "slipway-1"

// Encryption returns the content of EncryptionConfig. The API server always reads Secrets in both forms,
// and encrypts those that it writes only if told to.
//
// The key is derived from the service accounts' key, which is in the same places and no less secret. So
// runs that are cut off all arrive at one key, and the loss of the file loses no Secret.
func (a *Authority) Encryption(encrypts bool) []byte {
	key, _ := hkdf.Key(sha256.New, a.files[serviceAccountKey], nil, "slipway secrets at rest", 32) // it fails only on a greater length
	first := fmt.Sprintf("secretbox: {keys: [{name: %s, secret: %q}]}", EncryptionKey, base64.StdEncoding.EncodeToString(key))
	second := "identity: {}"
	if !encrypts {
		first, second = second, first
	}
	return fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - %s
      - %s
`, first, second)
}
