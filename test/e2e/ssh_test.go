//go:build e2e && full

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/slipway/slipway/pkg/ssh"
)

// sshPassword is that of every user of an sshRig but "digits".
const sshPassword = `s3cr et'"\$(x);!#`

// The ports of an sshRig's servers; testdata/ssh-host.sh has their settings.
const (
	sshPortUsual        = 2201
	sshPortOneSession   = 2202
	sshPortTwoSessions  = 2203
	sshPortOneStartup   = 2204
	sshPortQuestions    = 2205
	sshPortLockedDown   = 2206
	sshPortOtherHostKey = 2207
)

// sshRig is one host with many users and OpenSSH servers. It is its own bastion.
type sshRig struct{ address, key, authority string }

func newSSHRig(t *testing.T) sshRig {
	t.Helper()
	rig := sshRig{address: startHosts(t, 1)[0], key: os.Getenv("LAB_SSH_KEY"), authority: sshNewKey(t, "")}
	shell{}.feed(t, sshPassword+"\n"+readFile(t, rig.authority+".pub"),
		"docker", "exec", "-i", hostContainer(rig.address), "sh", "-c", readFile(t, "testdata/ssh-host.sh")).expect(t, 0)
	return rig
}

// TestSSHWithTheUsersOwnSetup changes the environment, so it cannot be a part of the parallel TestSSH.
func TestSSHWithTheUsersOwnSetup(t *testing.T) {
	rig := newSSHRig(t)
	t.Run("agent", rig.checkAgent)
	t.Run("host keys", rig.checkHostKeys)
}

func TestSSH(t *testing.T) {
	takeTurn(t)
	rig := newSSHRig(t)
	for name, check := range map[string]func(*testing.T){
		"passwords": rig.checkPasswords, "keys": rig.checkKeys,
		"bastions": rig.checkBastions, "forwarding": rig.checkForwarding, "reconnection": rig.checkReconnection,
		"commands": rig.checkCommands, "sudo": rig.checkSudo, "few sessions": rig.checkFewSessions, "lock": rig.checkLock,
		"uploads": rig.checkUploads, "series": rig.checkSeries,
	} {
		t.Run(name, check)
	}
}

func (r sshRig) target(user string, port int) ssh.Target {
	return ssh.Target{Host: r.address, Port: port, User: user, KeyFile: r.key, SudoPassword: sshPassword}
}

// on runs a line on the host, past SSH.
func (r sshRig) on(t *testing.T, line string) string {
	t.Helper()
	return shell{}.must(t, "docker", "exec", hostContainer(r.address), "sh", "-c", line)
}

// logged counts the lines with a text in the log of one server.
func (r sshRig) logged(t *testing.T, port int, text string) (count int) {
	t.Helper()
	return strings.Count(r.on(t, fmt.Sprintf("cat /run/sshd-%d.log", port)), text)
}

// sshDialer fails the test if the Dialer logs the password.
func sshDialer(t *testing.T, options ssh.Options) *ssh.Dialer {
	log := options.Log
	options.Log = func(line string) {
		if strings.Contains(line, sshPassword) {
			t.Errorf("the password is in the log: %s", line)
		}
		if log != nil {
			log(line)
		}
	}
	dialer := ssh.NewDialer(options)
	t.Cleanup(func() { dialer.Close() })
	return dialer
}

func sshDial(t *testing.T, options ssh.Options, target ssh.Target) *ssh.Client {
	t.Helper()
	client, err := sshDialer(t, options).Dial(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func sshDialFails(t *testing.T, options ssh.Options, target ssh.Target, kind error, words ...string) {
	t.Helper()
	_, err := sshDialer(t, options).Dial(t.Context(), target)
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	wantWords(t, err.Error(), words...)
	for _, secret := range []string{target.Password, target.SudoPassword, target.KeyPassphrase} {
		if secret != "" && strings.Contains(err.Error(), secret) {
			t.Errorf("a secret is in: %v", err)
		}
	}
}

func sshRun(ctx context.Context, client *ssh.Client, line string) (string, error) {
	var out bytes.Buffer
	err := client.Run(ctx, ssh.Command{Argv: []string{"sh", "-c", line}, Stdout: &out, Stderr: &out})
	return strings.TrimSpace(out.String()), err
}

func sshMust(t *testing.T, client *ssh.Client, line string) string {
	t.Helper()
	out, err := sshRun(t.Context(), client, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

func sshNewKey(t *testing.T, passphrase string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	shell{}.must(t, append([]string{"ssh-keygen", "-q", "-a", "1", "-N", passphrase, "-f", path}, flags...)...)
	return path
}

func sshAtOnce(t *testing.T, n int, do func() error) {
	t.Helper()
	var group sync.WaitGroup
	for range n {
		group.Go(func() {
			if err := do(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}
