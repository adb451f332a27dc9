//go:build e2e && full

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/ssh"
)

func sshNoise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// sshDialogue is a command that is under way.
type sshDialogue struct {
	stdin  *io.PipeWriter
	stdout *bufio.Reader
	ended  chan error
}

func sshBegin(ctx context.Context, client *ssh.Client, argv ...string) sshDialogue {
	stdin, toCommand := io.Pipe()
	fromCommand, stdout := io.Pipe()
	d := sshDialogue{toCommand, bufio.NewReader(fromCommand), make(chan error, 1)}
	go func() {
		err := client.Run(ctx, ssh.Command{Argv: argv, Stdin: stdin, Stdout: stdout})
		stdin.Close()
		stdout.CloseWithError(err)
		d.ended <- err
	}()
	return d
}

func (d sshDialogue) exchange(t *testing.T, say, want string) {
	t.Helper()
	if say != "" {
		_, _ = io.WriteString(d.stdin, say) // the answer shows a failure
	}
	if got, err := d.stdout.ReadString('\n'); got != want+"\n" {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func (r sshRig) checkCommands(t *testing.T) {
	args := []string{"", "-n", "a  b", `'"\!$HOME !! \\ \' %s \0101 \c`, "`id`*~{a,b}", "\n\ttwo\r\nlines\n\n", "\xff\x01\x7f\x81é", strings.Repeat("echo 'it!' \"$x\" \\\n", 600)}
	input := append([]byte("\x03\x04\r\n~.\x11\x13"), sshNoise(3<<20)...)
	for _, user := range []string{"root", "free", "ops", "terminal", "fish", "csh"} {
		t.Run(user, func(t *testing.T) {
			client := sshDial(t, ssh.Options{}, r.target(user, sshPortUsual))
			var stdout, stderr bytes.Buffer
			err := client.Run(t.Context(), ssh.Command{
				Argv:  append([]string{"sh", "-c", `printf '%s\0' "$@" >&2; cat; exit 7`, "echo"}, args...),
				Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr,
			})
			if exit := new(ssh.ExitError); !errors.As(err, &exit) || exit.Code != 7 {
				t.Errorf("got %v, want exit code 7", err)
			}
			wantEqual(t, "stdin came back", bytes.Equal(stdout.Bytes(), input), true)
			wantEqual(t, "arguments", stderr.String(), strings.Join(args, "\x00")+"\x00")
			wantEqual(t, "surroundings", sshMust(t, client, `echo $(id -u) $(umask) $HOME $(command -v sshd); cat; ls /absent 2>&1 | cut -d: -f3`),
				"0 0022 /root /usr/sbin/sshd\n No such file or directory")

			talk := sshBegin(t.Context(), client, "sh", "-c", `read -r line; echo "got $line"`)
			talk.exchange(t, "this\n", "got this")
			wantEqual(t, "the end, with stdin open", <-talk.ended, nil)

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			talk = sshBegin(ctx, client, "env", "-i", "sh", "-c", `timeout 99 sleep 987 & [ $0 != root ] || trap '' TERM; sleep 987 & echo started; wait`, user)
			talk.exchange(t, "", "started")
			if seen := r.on(t, "ps -efww; cat /proc/[0-9]*/environ 2>/dev/null; true"); strings.Contains(seen, "s3cr") {
				t.Error("the password is in the process list")
			}
			cancel()
			wantEqual(t, "a cancelled command", <-talk.ended, context.Canceled)
			wantEqual(t, "what is left of it", r.on(t, "pgrep -af 'sleep 98[7]' || true"), "")
		})
	}
}

func (r sshRig) checkSudo(t *testing.T) {
	const sudoers = "cat /etc/sudoers /etc/sudoers.d/* | sha256sum"
	before := r.on(t, sudoers)
	sshDialFails(t, ssh.Options{}, r.target("outsider", sshPortUsual), ssh.ErrSudo, "outsider@", "sudoers")
	sshDialFails(t, ssh.Options{}, r.target("terminal", sshPortLockedDown), ssh.ErrSudo, "PermitTTY")

	target := r.target("ops", sshPortUsual)
	target.SudoPassword = ""
	sshDialFails(t, ssh.Options{}, target, ssh.ErrSudo, "sudoPasswd")
	sshDial(t, ssh.Options{Prompt: func(string) (string, error) { return sshPassword, nil }}, target)
	target.SudoPassword = "not this"
	sshDialFails(t, ssh.Options{}, target, ssh.ErrSudo, "rejected")
	shell{}.eventually(t, []string{"ops : 1 incorrect password attempt"}, "docker", "exec", hostContainer(r.address), "journalctl", "-t", "sudo", "-g", "incorrect")
	wantEqual(t, "sudoers", r.on(t, sudoers), before)
}

func (r sshRig) checkFewSessions(t *testing.T) {
	for _, c := range []struct {
		user       string
		port, held int
	}{{"root", sshPortTwoSessions, 1}, {"ops", sshPortOneSession, 2}, {"terminal", sshPortOneSession, 0}} {
		client := sshDial(t, ssh.Options{}, r.target(c.user, c.port))
		ctx, cancel := context.WithCancel(t.Context())
		var held []sshDialogue
		for i := range c.held {
			held = append(held, sshBegin(ctx, client, "cat"))
			held[i].exchange(t, "here\n", "here")
		}
		sshAtOnce(t, 6, func() error {
			_, err := sshRun(ctx, client, "true")
			return err
		})
		cancel()
		for _, talk := range held {
			wantEqual(t, "a cancelled command", <-talk.ended, context.Canceled)
		}
		wantEqual(t, "what is left", r.on(t, "pgrep -x cat || true"), "")
	}
	wantEqual(t, "connections while a session was free", r.logged(t, sshPortTwoSessions, "Accepted publickey"), 1)
}

func (r sshRig) checkLock(t *testing.T) {
	hold := []string{"sh", "-c", readFile(t, "../../internal/cluster/lock/hold.sh"), "hold", "me"}
	for _, user := range []string{"root", "ops", "terminal"} {
		client := sshDial(t, ssh.Options{}, r.target(user, sshPortUsual))
		lock := sshBegin(t.Context(), client, hold...)
		lock.exchange(t, "", "locked")
		lock.exchange(t, ".", "alive")
		lock.stdin.Close()
		wantEqual(t, user+"'s release", <-lock.ended, nil)

		// To the host, this is the same as the operator's death.
		lock = sshBegin(t.Context(), client, hold...)
		lock.exchange(t, "", "locked")
		client.Close()
		wantEqual(t, "a lost lock", errors.Is(<-lock.ended, ssh.ErrUnreachable), true)
		r.on(t, "flock -w 20 /run/slipway.lock true")
	}
}

func (r sshRig) checkSeries(t *testing.T) {
	for _, user := range []string{"root", "ops", "terminal"} {
		inCharge := false
		dial := func(series string) *ssh.Client {
			client := sshDial(t, ssh.Options{}, r.target(user, sshPortUsual))
			client.SetSeries(series, func() bool { return inCharge })
			return client
		}
		earlier := dial("demo")
		daemon := sshMust(t, earlier, "setsid sh -c 'echo $$; exec sleep 100 <&- >&- 2>&-' </dev/null &")
		stuck, unrelated := sshBegin(t.Context(), earlier, "cat"), sshBegin(t.Context(), dial("other"), "cat")
		stuck.exchange(t, "a\n", "a")
		unrelated.exchange(t, "a\n", "a")

		later := dial("demo")
		wantEqual(t, "the commands that a mere look leaves", sshMust(t, later, "pgrep -cx cat"), "2")
		inCharge = true
		wantEqual(t, "an independent command", later.Run(t.Context(), ssh.Command{Argv: []string{"true"}, Independent: true}), nil)
		stuck.exchange(t, "b\n", "b")
		wantEqual(t, "the commands that are left", sshMust(t, later, "pgrep -cx cat"), "1")
		wantEqual(t, "the earlier command failed", <-stuck.ended != nil, true)
		unrelated.exchange(t, "b\n", "b")
		unrelated.stdin.Close()
		wantEqual(t, "the other series' command", <-unrelated.ended, nil)
		r.on(t, "kill "+daemon)
	}
}
