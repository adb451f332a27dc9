package clusterfile

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"
)

func TestBackupSettings(t *testing.T) {
	key, err := age.GenerateHybridIdentity()
	if err != nil {
		t.Fatal(err)
	}
	public, _, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	sshKey, err := ssh.NewPublicKey(public)
	if err != nil {
		t.Fatal(err)
	}
	mixed := fmt.Sprintf("{recipients: [%s, %q]}", key.Recipient(), ssh.MarshalAuthorizedKey(sshKey))
	for settings, want := range map[string]string{
		mixed:                  "post-quantum",
		"{}":                   "12h0m0s 5 false",
		"{every: 1d, keep: 0}": "24h0m0s 0 false",
		"{recipients: " + key.Recipient().String() + "}": "12h0m0s 5 true",
		"{passphraseEnv: PHRASE}":                        "12h0m0s 5 true",
		"{keep: 5000}":                                   "from 0 to 1000",
		"{every: 5m}":                                    "from 1h",
		"{recipients: [age1wrong]}":                      "not one public key",
		"{recipients: " + key.String() + "}":             "is a private key",
		"{passphraseEnv: A, passphraseFile: b}":          "only one",
		"{passphraseEnv: A, recipients: " + key.Recipient().String() + "}": "either recipients or a passphrase",
	} {
		file, err := Load(strings.NewReader("{apiVersion: slipway/v1, kind: Cluster, metadata: {name: a}, spec: {hosts: [{roles: [master], local: true}], backup: "+settings+"}}"), LoadOptions{})
		got := fmt.Sprint(err)
		if err == nil {
			// What the record keeps must mean the same.
			text, _ := file.Redacted()
			if file, err = Load(bytes.NewReader(text), LoadOptions{}); err != nil {
				t.Fatal(err)
			}
			got = fmt.Sprint(file.Spec.Backup.Interval(), file.Spec.Backup.Kept(), file.Spec.Backup.Encrypts())
		}
		if !strings.Contains(got, want) || strings.Contains(got, key.String()) {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}
