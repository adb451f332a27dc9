package app

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infratest"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func output(t *testing.T, dir, program string, env Env) (string, error) {
	var logged []string
	err := Run(t.Context(), infratest.Here{}, dir, program, env, func(line string) { logged = append(logged, line) })
	return strings.Join(logged, "\n"), err
}

func TestValuesReachCommandsByteForByte(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	pieces := []string{"a=b;c, $(d) 'e'", "\n", `"`, "`x`", `\`, "$K", " ", "*", "--", "\xff", "%s"}
	for range 15 {
		var value string
		for range random.IntN(5) {
			value += pieces[random.IntN(len(pieces))]
		}
		dir, env := t.TempDir(), Env{Given: clusterfile.Env{"K": value, "program": "x", "line": "x"}}
		line := expand(`printf '%s|' "$K" "$(K)" '<$(K)>' $'\x41$(K)\x42' >out`, env.all())
		if _, err := output(t, dir, line, env); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(filepath.Join(dir, "out"))
		same(t, line, string(got), value+"|"+value+"|<"+value+">|A"+value+"B|")
	}
}

func TestExpandLeavesTheRestToTheShell(t *testing.T) {
	same(t, "line", expand(`a $(K) $(date) $$(K) $K`, clusterfile.Env{"K": "v"}), `a ${K} $(date) $(K) $K`)
}

func TestAFailureShowsTheEndOfTheOutputWithoutSecrets(t *testing.T) {
	env := Env{Secrets: clusterfile.Env{"S": "hunter2\nsecond half", "T": "hunter"}}
	logged, err := output(t, "/", `seq 100; echo "$S" >&2; printf %s "$S" | base64; exit 7`, env)
	if err == nil || !strings.HasPrefix(err.Error(), "exited with 7:\n84\n") || !strings.HasSuffix(err.Error(), "100\n***\n***\n***") {
		t.Errorf("got %v", err)
	}
	if !strings.HasPrefix(logged, "1\n2\n") || strings.Contains(logged, "hunter") {
		t.Errorf("logged %s", logged)
	}
}

func TestAProgramMayNameItsInterpreter(t *testing.T) {
	if logged, err := output(t, "/", "#!/bin/sh -e\nfalse\necho went on", Env{}); err == nil || logged != "" {
		t.Errorf("got %q, %v", logged, err)
	}
}

func TestVariablesBeatOursWhicheverShellTheNodeHas(t *testing.T) {
	for _, sh := range []string{"sh", "bash"} {
		var got string
		env := Env{Given: clusterfile.Env{"UID": "1234", "HOME": "/home", "PATH": "/nowhere"}}
		err := Run(t.Context(), infratest.Here{Program: sh}, "/", "#!/bin/sh\necho $UID $HOME $PATH", env, func(line string) { got = line })
		if err != nil || got != "1234 /home /nowhere" {
			t.Errorf("%s: got %q, %v", sh, got, err)
		}
	}
}

func TestASecretWithinWrappedBase64ReachesNeitherLogNorError(t *testing.T) {
	env := Env{Secrets: clusterfile.Env{"S": "correct horse battery staple"}}
	logged, err := output(t, "/", `echo "u:$S" | base64; printf '%055d%s' 0 "$S" | base64; exit 1`, env)
	same(t, "log", logged, "***\n***\n***")
	same(t, "error", fmt.Sprint(err), "exited with 1:\n"+logged)
}

func TestAProgramFromWindowsRuns(t *testing.T) {
	if logged, err := output(t, "/", "\uFEFF#!/bin/sh\r\nset -e\r\necho ran\r\n", Env{}); err != nil || logged != "ran" {
		t.Errorf("got %q, %v", logged, err)
	}
}
