package ssh

import (
	"crypto/ed25519"
	"net"
	"os"
	"path/filepath"
	"testing"

	gossh "golang.org/x/crypto/ssh"
)

// newHome keeps a test away from the real configuration, keys and agent.
func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(home, "no-agent"))
	return home
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func privateKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(append(make([]byte, ed25519.SeedSize-1), seed))
}

func signer(seed byte) gossh.Signer { return must(gossh.NewSignerFromKey(privateKey(seed))) }

func newDialer(t *testing.T, options Options) *Dialer {
	d := NewDialer(options)
	t.Cleanup(func() { d.Close() })
	return d
}

// serve starts a server that lets clients log in and then answers nothing.
func serve(t *testing.T, hostKey gossh.Signer, config *gossh.ServerConfig) Target {
	config.AddHostKey(hostKey)
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			raw, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer raw.Close()
				if conn, _, _, err := gossh.NewServerConn(raw, config); err == nil {
					_ = conn.Wait()
				}
			}()
		}
	}()
	return Target{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
}
