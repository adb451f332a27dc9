package backupfile

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"

	"github.com/slipway/slipway/internal/operator/agekeys"
	"github.com/slipway/slipway/internal/state/records"
)

func keyFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "key")
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEachRecipientOpensABackup(t *testing.T) {
	own, stranger := must(age.GenerateX25519Identity()), must(age.GenerateHybridIdentity()) //nolint:staticcheck // only this older kind can stand beside an SSH key
	public, private, err := ed25519.GenerateKey(nil)
	must(0, err)
	recipients := must(agekeys.Recipients([]string{own.Recipient().String(), string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public))))}))
	path := filepath.Join(t.TempDir(), "backup")
	must(0, writeWith(t, path, Protection{Recipients: recipients}, withVolumes(false, "large")))

	answer := func(string) (string, error) { return "sesame", nil }
	for _, key := range []string{
		own.String(),
		"\ufeff# saved on Windows\r\n" + own.String() + "\r\n",
		string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))),
		string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("sesame"))))),
	} {
		wantStreams(t, path, Keys{Identities: []string{keyFile(t, key)}, Prompt: answer}, "large")
	}
	for want, keys := range map[string]Keys{
		"with --identity":      {},
		"for other keys":       {Identities: []string{keyFile(t, stranger.String())}},
		"is not a private key": {Identities: []string{keyFile(t, own.Recipient().String())}},
	} {
		if _, err := Open(path, keys); !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := NewTarget(path, &records.Record{Name: "shop", UID: "other"}, Protection{}); err == nil || !strings.Contains(err.Error(), "another cluster, named demo") {
		t.Errorf("another cluster's backup over it: %v", err)
	}
	if _, err := NewTarget(path, sampleRecord(), Protection{}); err == nil || !strings.Contains(err.Error(), "would not be") {
		t.Errorf("a plain backup over it: %v", err)
	}
	whole := must(os.ReadFile(path))
	must(0, os.WriteFile(path, whole[:len(whole)-1], 0o600))
	if _, err := Open(path, Keys{Identities: []string{keyFile(t, own.String())}}); !errors.Is(err, ErrDamaged) {
		t.Errorf("without its last byte: %v", err)
	}
}

func TestAPassphraseOpensABackup(t *testing.T) {
	path := filepath.Join(t.TempDir(), "backup")
	must(0, writeWith(t, path, Protection{Passphrase: "sesame"}, withVolumes(false, "small")))
	wantStreams(t, path, Keys{Passphrase: func() (string, error) { return "sesame", nil }}, "small")
	if _, err := Open(path, Keys{Prompt: func(string) (string, error) { return "barley", nil }}); !errors.Is(err, ErrLocked) {
		t.Errorf("with another passphrase: %v", err)
	}
	if _, err := NewTarget(path, sampleRecord(), Protection{Passphrase: "barley"}); err == nil || !strings.Contains(err.Error(), "not replaced") {
		t.Errorf("a backup that cannot look into it: %v", err)
	}
}

func TestSomeoneElsesAgeFileIsNotReplaced(t *testing.T) {
	var file bytes.Buffer
	must(0, must(age.Encrypt(&file, must(age.GenerateHybridIdentity()).Recipient())).Close())
	if err := CheckTarget(keyFile(t, file.String())); !errors.Is(err, ErrForeign) {
		t.Error(err)
	}
}
