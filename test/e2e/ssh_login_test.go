//go:build e2e && full

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway/slipway/pkg/ssh"
)

func (r sshRig) checkPasswords(t *testing.T) {
	for _, target := range []ssh.Target{
		{Host: r.address, Port: sshPortUsual, User: "ops", Password: sshPassword},
		{Host: hostIPv6(r.address), Port: sshPortUsual, User: "digits", Password: "007123"},
		{Host: r.address, Port: sshPortQuestions, User: "ops", Password: sshPassword},
	} {
		wantEqual(t, "user", sshMust(t, sshDial(t, ssh.Options{}, target), `echo "$SUDO_USER $(id -u)"`), target.User+" 0")
	}

	wrong := ssh.Target{Host: r.address, Port: sshPortUsual, User: "digits", Password: "7123"}
	sshDialFails(t, ssh.Options{}, wrong, ssh.ErrAuthentication, "digits@", "tried password;")
	wantEqual(t, "attempts", r.logged(t, sshPortUsual, "Failed password for digits"), 1)
	wrong.Port = 2299
	sshDialFails(t, ssh.Options{}, wrong, ssh.ErrUnreachable, ":2299")

	var asked atomic.Int32
	dialer := sshDialer(t, ssh.Options{Prompt: func(string) (string, error) { asked.Add(1); return sshPassword, nil }})
	sshAtOnce(t, 4, func() error {
		_, err := dialer.Dial(t.Context(), ssh.Target{Host: r.address, Port: sshPortUsual, User: "ops"})
		return err
	})
	wantEqual(t, "questions for login and sudo", asked.Load(), 1)
}

func (r sshRig) checkKeys(t *testing.T) {
	sshDial(t, ssh.Options{}, ssh.Target{Host: r.address, Port: sshPortUsual, KeyFile: "/absent", Key: readFile(t, os.Getenv("LAB_SSH_KEY"))})
	sshDialFails(t, ssh.Options{}, ssh.Target{Host: r.address, Port: sshPortUsual, Key: "garbled"}, ssh.ErrAuthentication, "pkData")
	for _, flags := range [][]string{{"-t", "ed25519"}, {"-t", "rsa", "-b", "2048", "-m", "PEM"}} {
		key := sshNewKey(t, "open sesame", flags...)
		target := ssh.Target{Host: r.address, Port: sshPortUsual, KeyFile: key, KeyPassphrase: "open sesame"}
		sshDialFails(t, ssh.Options{}, target, ssh.ErrAuthentication, "root@", key)
		shell{}.must(t, "ssh-keygen", "-s", r.authority, "-I", "test", "-n", "root", key+".pub")
		sshDial(t, ssh.Options{}, target)

		target.KeyPassphrase = "open barley"
		sshDialFails(t, ssh.Options{}, target, ssh.ErrAuthentication, "passphrase", "wrong")
		target.KeyPassphrase = ""
		sshDialFails(t, ssh.Options{}, target, ssh.ErrAuthentication, "needs a passphrase")
		var asked atomic.Int32
		dialer := sshDialer(t, ssh.Options{Prompt: func(string) (string, error) { asked.Add(1); return "open sesame", nil }})
		sshAtOnce(t, 4, func() error {
			_, err := dialer.Dial(t.Context(), target)
			return err
		})
		wantEqual(t, "questions", asked.Load(), 1)
	}
}

func (r sshRig) checkAgent(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "agent")
	agent := shell{}.command(t, "ssh-agent", "-D", "-a", socket)
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = agent.Process.Kill(), agent.Wait() }()
	t.Setenv("SSH_AUTH_SOCK", socket)
	shell{}.eventually(t, nil, "ssh-add", sshNewKey(t, ""), sshNewKey(t, ""), sshNewKey(t, ""))

	// The server allows two tries on a connection.
	target := ssh.Target{Host: r.address, Port: sshPortLockedDown}
	sshDialFails(t, ssh.Options{}, target, ssh.ErrAuthentication, "the agent's SHA256:")
	shell{}.feed(t, readFile(t, r.key), "ssh-add", "-").expect(t, 0)
	sshDial(t, ssh.Options{}, target)

	only := writeFile(t, filepath.Join(t.TempDir(), "config"), "IdentitiesOnly yes\nIdentityFile "+r.key+".pub\n")
	before := r.logged(t, sshPortLockedDown, "maximum authentication attempts")
	sshDial(t, ssh.Options{ConfigFile: only}, target)
	wantEqual(t, "connections used up", r.logged(t, sshPortLockedDown, "maximum authentication attempts"), before)
}

func (r sshRig) checkHostKeys(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	options := ssh.Options{KnownHosts: filepath.Join(t.TempDir(), "new", "known_hosts")}
	usual, other := r.target("root", sshPortUsual), r.target("root", sshPortOtherHostKey)
	strict := usual
	strict.Strict = true

	sshDial(t, ssh.Options{KnownHosts: options.KnownHosts, ReadOnly: true}, usual)
	sshDialFails(t, options, strict, ssh.ErrHostKey, "unknown", options.KnownHosts, "hostKeys")
	if _, err := os.Stat(filepath.Dir(options.KnownHosts)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("something was recorded: %v", err)
	}
	sshDial(t, options, usual)
	sshDial(t, options, strict)
	recorded := readFile(t, options.KnownHosts)
	writeFile(t, options.KnownHosts, strings.Replace(recorded, ":2201", ":2207", 1))
	sshDialFails(t, options, other, ssh.ErrHostKey, "changed", options.KnownHosts+":1", "ssh-keygen -R")
	shell{}.must(t, "ssh-keygen", "-R", "["+r.address+"]:2207", "-f", options.KnownHosts)
	sshDial(t, options, other)
	sshDial(t, options, usual)

	// The user's own file knows only a key that would not be the first choice.
	scanned := shell{}.must(t, "ssh-keyscan", "-H", "-t", "rsa", "-p", "2201", r.address)
	own := writeFile(t, filepath.Join(os.Getenv("HOME"), ".ssh", "known_hosts"), scanned)
	sshDial(t, ssh.Options{}, strict)
	wantEqual(t, "the user's file", readFile(t, own), scanned)

	for _, pin := range []string{
		r.on(t, "ssh-keygen -lf /etc/ssh/ssh_host_rsa_key.pub | cut -d' ' -f2"),
		r.on(t, "cat /etc/ssh/ssh_host_ecdsa_key.pub"),
	} {
		strict.HostKeys, other.HostKeys = []string{pin}, []string{pin}
		sshDial(t, ssh.Options{}, strict)
		sshDialFails(t, options, other, ssh.ErrHostKey, "not pinned", "SHA256:")
	}
}

func (r sshRig) checkBastions(t *testing.T) {
	// Both the bastion and the host let one client in at a time.
	inner := r.target("root", sshPortOneStartup)
	inner.Host, inner.Bastions = "127.0.0.1", []ssh.Target{r.target("outsider", sshPortOneStartup), r.target("outsider", sshPortUsual)}
	dialers := []*ssh.Dialer{sshDialer(t, ssh.Options{}), sshDialer(t, ssh.Options{})}
	before := r.logged(t, sshPortOneStartup, "Accepted publickey for outsider")
	var turn atomic.Int32
	sshAtOnce(t, 6, func() error {
		client, err := dialers[turn.Add(1)%2].Dial(t.Context(), inner)
		if err != nil {
			return err
		}
		_, err = sshRun(t.Context(), client, "true")
		return err
	})
	wantEqual(t, "logins to the bastion", r.logged(t, sshPortOneStartup, "Accepted publickey for outsider")-before, len(dialers))
	if r.logged(t, sshPortOneStartup, "MaxStartups") == 0 {
		t.Error("no connection was turned away")
	}

	config := writeFile(t, filepath.Join(t.TempDir(), "config"), fmt.Sprintf(
		"Match exec false\n User nobody\nHost inner\n HostName 127.0.0.1\n Port 2207\n User free\n ProxyJump outsider@%s:2201\nHost *\n IdentityFile %s\n", r.address, r.key))
	client := sshDial(t, ssh.Options{ConfigFile: config}, ssh.Target{Host: "inner"})
	wantEqual(t, "route", fmt.Sprint(client.HostName(), " ", client.Direct(), " ", sshMust(t, client, "echo $SUDO_USER")), "127.0.0.1 false free")

	inner.Port = 2299
	sshDialFails(t, ssh.Options{}, inner, ssh.ErrUnreachable, "127.0.0.1:2299")
	inner.Bastions = []ssh.Target{r.target("outsider", sshPortLockedDown)}
	sshDialFails(t, ssh.Options{}, inner, ssh.ErrForwardingRefused, ":2206")
	inner.Bastions = []ssh.Target{r.target("nobody-at-all", sshPortUsual)}
	sshDialFails(t, ssh.Options{}, inner, ssh.ErrAuthentication, "bastion", "nobody-at-all@")
}

func (r sshRig) checkForwarding(t *testing.T) {
	conn, err := sshDial(t, ssh.Options{}, r.target("root", sshPortUsual)).DialTCP(t.Context(), "127.0.0.1:2201")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	greeting, _ := bufio.NewReader(conn).ReadString('\n')
	wantWords(t, greeting, "SSH-2.0-OpenSSH")
	if err := conn.SetReadDeadline(time.Now()); err != nil {
		t.Error(err)
	}
	_, err = sshDial(t, ssh.Options{}, r.target("root", sshPortLockedDown)).DialTCP(t.Context(), "127.0.0.1:2201")
	if !errors.Is(err, ssh.ErrForwardingRefused) {
		t.Errorf("got %v", err)
	}
}

func (r sshRig) checkReconnection(t *testing.T) {
	target := r.target("root", sshPortUsual)
	target.Bastions = []ssh.Target{r.target("outsider", sshPortOtherHostKey)}
	client := sshDial(t, ssh.Options{}, target)
	// The command cuts its own connection, and then the bastion's.
	for _, port := range []int{sshPortUsual, sshPortOtherHostKey} {
		_, err := sshRun(t.Context(), client, fmt.Sprintf(
			`echo ran >>/run/once; kill -9 $(ss -Htnp state established sport = :%d | grep -o 'pid=[0-9]*' | cut -c5-); sleep 1`, port))
		if !errors.Is(err, ssh.ErrUnreachable) {
			t.Errorf("got %v", err)
		}
		wantEqual(t, "runs", sshMust(t, client, "cat /run/once && rm /run/once"), "ran")
	}
}
