package ssh

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sync/errgroup"
)

func TestAPassphraseIsAskedOnce(t *testing.T) {
	write(t, filepath.Join(newHome(t), ".ssh", "id_ed25519"),
		string(pem.EncodeToMemory(must(gossh.MarshalPrivateKeyWithPassphrase(privateKey(2), "", []byte("sesame"))))))
	target := serve(t, signer(1), &gossh.ServerConfig{
		PublicKeyCallback: func(gossh.ConnMetadata, gossh.PublicKey) (*gossh.Permissions, error) { return nil, nil },
	})
	var asked atomic.Int32
	d := newDialer(t, Options{Prompt: func(string) (string, error) { asked.Add(1); return "sesame", nil }})
	var group errgroup.Group
	for range 250 {
		group.Go(func() error { _, err := d.Dial(t.Context(), target); return err })
	}
	if err := group.Wait(); err != nil || asked.Load() != 1 {
		t.Errorf("asked %d times: %v", asked.Load(), err)
	}
}

func TestQuestions(t *testing.T) {
	newHome(t)
	for name, c := range map[string]struct{ questions, want []string }{
		"translated": {[]string{"Passwort:"}, []string{"secret"}},
		"code first": {[]string{"Verification code:", "Password:"}, []string{"typed", "secret"}},
		"expired":    {[]string{"Password:", "New password:"}, nil},
	} {
		target := serve(t, signer(1), &gossh.ServerConfig{
			KeyboardInteractiveCallback: func(_ gossh.ConnMetadata, ask gossh.KeyboardInteractiveChallenge) (*gossh.Permissions, error) {
				if got, err := ask("", "", c.questions, make([]bool, len(c.questions))); err != nil || !slices.Equal(got, c.want) {
					return nil, errors.New("wrong")
				}
				return nil, nil
			},
		})
		target.Password = "secret"
		_, err := newDialer(t, Options{Prompt: func(string) (string, error) { return "typed", nil }}).Dial(t.Context(), target)
		if c.want != nil && err != nil || c.want == nil && (!errors.Is(err, ErrAuthentication) || !strings.Contains(err.Error(), "expired")) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDialIsCancelledWhileTheUserIsAsked(t *testing.T) {
	newHome(t)
	target := serve(t, signer(1), &gossh.ServerConfig{
		PasswordCallback: func(gossh.ConnMetadata, []byte) (*gossh.Permissions, error) { return nil, nil },
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d := newDialer(t, Options{Prompt: func(string) (string, error) { cancel(); <-t.Context().Done(); return "", nil }})
	if _, err := d.Dial(ctx, target); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestKnownHosts(t *testing.T) {
	file := filepath.Join(newHome(t), ".ssh", "known_hosts")
	certificate := &gossh.Certificate{Key: signer(1).PublicKey(), CertType: gossh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: gossh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, signer(3)); err != nil {
		t.Fatal(err)
	}
	config := &gossh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(must(gossh.NewCertSigner(certificate, signer(1))))
	target := serve(t, signer(1), config)
	target.Strict = true
	name := fmt.Sprintf("[127.0.0.1]:%d", target.Port)
	line := func(host string, seed byte) string {
		return host + " " + string(gossh.MarshalAuthorizedKey(signer(seed).PublicKey()))
	}
	for content, want := range map[string]string{
		line(name, 1): "",
		"junk\r\n" + strings.ReplaceAll(line(knownhosts.HashHostname(name), 1), "\n", "\r\n"): "",
		line("@cert-authority "+name, 3):                 "",
		line("@cert-authority "+name, 4) + line(name, 1): "",
		line("@cert-authority "+name, 4):                 "certificate",
		line(name, 1) + line("@revoked *", 1):            "revoked",
		line(name, 2):                                    "changed",
		line("127.0.0.1", 1):                             "unknown",
		line(strings.Replace(name, "127", "27", 1), 1):   "unknown",
	} {
		write(t, file, content)
		_, err := newDialer(t, Options{}).Dial(t.Context(), target)
		if want == "" && err != nil || want != "" && (!errors.Is(err, ErrHostKey) || !strings.Contains(err.Error(), want)) {
			t.Errorf("with %q: got %v, want %q", content, err, want)
		}
	}
}

func TestConcurrentDialersRecordAKeyOnce(t *testing.T) {
	other := "other " + strings.TrimSpace(string(gossh.MarshalAuthorizedKey(signer(2).PublicKey())))
	file := write(t, filepath.Join(newHome(t), "known_hosts"), other)
	target := serve(t, signer(1), &gossh.ServerConfig{NoClientAuth: true})
	var group errgroup.Group
	for range 10 {
		d := newDialer(t, Options{KnownHosts: file})
		group.Go(func() error { _, err := d.Dial(t.Context(), target); return err })
	}
	want := fmt.Sprintf("%s\n[127.0.0.1]:%d %s", other, target.Port, gossh.MarshalAuthorizedKey(signer(1).PublicKey()))
	if err := group.Wait(); err != nil || string(must(os.ReadFile(file))) != want {
		t.Errorf("%v; the file has:\n%s", err, must(os.ReadFile(file)))
	}
}

func TestASilentPeerFailsACommand(t *testing.T) {
	newHome(t)
	client := must(newDialer(t, Options{}).Dial(t.Context(), serve(t, signer(1), &gossh.ServerConfig{NoClientAuth: true})))
	conn := must(client.link.connections(t.Context()))[0]
	opening := begin(func() (*gossh.Session, error) { return openChannel(t.Context(), conn, conn.client.NewSession) })
	ticks := make(chan time.Time)
	close(ticks)
	conn.keepAlive(&watchedConn{}, ticks)
	if _, err := opening.wait(t.Context()); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v", err)
	}
	if again := must(client.link.connections(t.Context())); len(again) != 1 || again[0] == conn {
		t.Error("the dead connection was not replaced")
	}
}
