package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
)

const example = "../../Clusterfile.example.yaml"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// user has an empty home, and a DOCKER_HOST at which there is nothing.
type user struct {
	t          *testing.T
	dir, stdin string
}

func newUser(t *testing.T) user {
	dir := t.TempDir()
	for name, path := range map[string]string{"HOME": "", "SLIPWAY_HOME": "slipway", "KUBECONFIG": "kubeconfig", "DOCKER_CONFIG": "docker"} {
		t.Setenv(name, filepath.Join(dir, path))
	}
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "s"))
	return user{t: t, dir: dir}
}

// run wants the exit code, and returns what was printed.
func (u user) run(code int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, errOut bytes.Buffer
	if got := execute(u.t.Context(), args, strings.NewReader(u.stdin), &out, &errOut); got != code {
		u.t.Errorf("slipway %q exited with %d, want %d:\n%s", args, got, code, &errOut)
	}
	return out.String(), errOut.String()
}

// fails wants the same failure as text and as JSON, and returns the latter.
func (u user) fails(code int, message string, args ...string) failure {
	u.t.Helper()
	if stdout, stderr := u.run(code, args...); stdout != "" || !strings.Contains(stderr, message) {
		u.t.Errorf("slipway %q printed %q and %q, want only %q on stderr", args, stdout, stderr, message)
	}
	report := result[failure](u, code, args...)
	if int(report.Error.Code) != code || !strings.Contains(report.Error.Message, message) {
		u.t.Errorf("slipway %q reported %+v", args, report.Error)
	}
	return report
}

func result[T any](u user, code int, args ...string) (value T) {
	u.t.Helper()
	stdout, _ := u.run(code, append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(stdout), &value); err != nil {
		u.t.Errorf("slipway %q: %v in %q", args, err, stdout)
	}
	return value
}

func TestBadUsageExitsWith2(t *testing.T) {
	u := newUser(t)
	for line, message := range map[string]string{
		"aply":                            `unknown command "aply"`,
		"apply --dryrun":                  "unknown flag: --dryrun",
		"apply Clusterfile":               "unknown command",
		"apply":                           "say what to apply",
		"apply -f a --masters 1":          "none of the others",
		"apply --masters 0":               "--masters",
		"apply --masters 1 --timeout -1s": "cannot be negative",
		"apply -f absent":                 "absent",
		"validate":                        `"file" not set`,
		"reset --yes":                     "name the cluster",
		"reset --yes --cluster ../up":     "lower-case",
		"status --cluster Demo":           "lower-case",
		"image rm":                        "at least 1 arg",
		"image inspect No:Such:Name":      "invalid image name",
		"image rm No:Such:Name":           "invalid image name",
		"image base":                      `"from" not set`,
	} {
		u.fails(2, message, strings.Fields(line)...)
	}
	if _, stderr := u.run(2, "version", "-o", "yaml"); !strings.Contains(stderr, "text or json") {
		t.Errorf("got %s", stderr)
	}
}

func TestAMistypedVerbIsNoSuccess(t *testing.T) {
	u := newUser(t)
	for _, cmd := range commandsBelow(newRoot()) {
		if cmd.HasSubCommands() {
			u.fails(2, `unknown command "lst"`, append(strings.Fields(cmd.CommandPath())[1:], "lst")...)
		}
	}
	if stdout, _ := u.run(0, "access"); !strings.Contains(stdout, "revoke") {
		t.Errorf("without a verb, got %s", stdout)
	}
}

func TestAnUnsetVariableTurnsNoFlagOff(t *testing.T) {
	u := newUser(t)
	for line, flag := range map[string]string{
		"reset --yes -f Clusterfile --cluster": "--cluster",
		"restore demo.tar.gz --yes -f":         "--file",
		"access grant alice --role admin -n":   "--namespace",
		"backup --passphrase-file":             "--passphrase-file",
		"rehearse -f Clusterfile --backup":     "--backup",
		"image save shop:1.0 --since":          "--since",
		"image save shop:1.0 --sign":           "--sign",
	} {
		u.fails(2, flag+" is empty", append(strings.Fields(line), "")...)
	}
	for _, flag := range []string{"--node", "--role"} {
		if _, stderr := u.run(2, "exec", flag, "", "--", "true"); !strings.Contains(stderr, flag+" is empty") {
			t.Errorf("exec with an empty %s: %s", flag, stderr)
		}
	}
}

func TestValidate(t *testing.T) {
	u := newUser(t)
	if stdout, _ := u.run(0, "validate", "-f", example); stdout != "Cluster demo is valid. Nodes: 3, of which masters: 1.\n" {
		t.Errorf("got %s", stdout)
	}
	content, err := os.ReadFile(example)
	check(t, err)
	u.stdin = string(content)
	summary := result[struct {
		Name  string
		Hosts []struct{ Driver string }
	}](u, 0, "validate", "-f", "-", "--cluster", "other")
	if summary.Name != "other" || len(summary.Hosts) != 3 || summary.Hosts[0].Driver != "container" {
		t.Errorf("got %+v", summary)
	}

	u.stdin = strings.Replace(u.stdin, "hosts:", "host:", 1)
	u.fails(2, "hosts", "validate", "-f", "-")
	u.fails(2, "hosts", "apply", "-f", "-")
	if entries, _ := os.ReadDir(u.dir); len(entries) > 0 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestSchemaVersionAndHelp(t *testing.T) {
	u := newUser(t)
	if schema := result[map[string]json.RawMessage](u, 0, "schema"); schema["$schema"] == nil {
		t.Error("the schema names no dialect")
	}
	if info := result[buildInfo](u, 0, "version"); info.Go != runtime.Version() || info.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("got %+v", info)
	}
	if stdout, _ := u.run(0, "--help"); !strings.Contains(stdout, "Exit codes") {
		t.Errorf("got %s", stdout)
	}
}

func TestImagesAreMadeListedInspectedAndRemoved(t *testing.T) {
	u := newUser(t)
	u.fails(3, "is missing", "image", "base", "--from", filepath.Join(u.dir, "absent"))
	u.fails(2, "invalid image name", "image", "base", "--from", fakebase.Folder(t), "--tag", "No:Such:Name")
	made := result[image.Summary](u, 0, "image", "base", "--from", fakebase.Folder(t))
	if details := result[image.Details](u, 0, "image", "inspect", fakebase.Name); details.Digest != made.Digest || len(details.Files) == 0 {
		t.Errorf("made %+v, inspected %+v", made, details.Summary)
	}

	u.fails(3, "absent:1", "image", "inspect", "absent:1")
	u.fails(3, "absent:1", "image", "rm", fakebase.Name, "absent:1")
	if stdout, _ := u.run(0, "image", "ls"); !strings.Contains(stdout, fakebase.Name) {
		t.Errorf("one wrong name removed another image:\n%s", stdout)
	}
	u.run(0, "image", "rm", fakebase.Name)
	if stdout, _ := u.run(0, "image", "ls", "-o", "json"); stdout != "[]\n" {
		t.Errorf("an empty store lists as %s", stdout)
	}
}

func TestAMissingImageOrEngineIsRefused(t *testing.T) {
	u := newUser(t)
	if report := u.fails(3, "is not in the store", "apply", "--offline", "-f", example); report.Error.Phase != "Check" {
		t.Errorf("got %+v", report.Error)
	}
	u.run(0, "image", "base", "--from", fakebase.Folder(t))

	const noEngine = "no container engine"
	report := u.fails(3, noEngine, "apply", "--offline", "-f", example)
	if log, err := os.ReadFile(report.Error.Log); err != nil || !bytes.Contains(log, []byte(noEngine)) || report.Error.Phase != "Preflight" {
		t.Errorf("got %+v, whose log is %s (%v)", report.Error, log, err)
	}
	for _, line := range []string{"apply --masters 1 --dry-run --offline", "status", "list", "kubeconfig --cluster demo", "reset", "reset --cluster demo --yes"} {
		u.fails(3, noEngine, strings.Fields(line)...)
	}
	if _, err := os.Stat(os.Getenv("KUBECONFIG")); err == nil {
		t.Error("a kubeconfig was written")
	}
}

func TestAnInterruptedRunExitsWith1(t *testing.T) {
	newUser(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var output bytes.Buffer
	if code := execute(ctx, []string{"apply", "--offline", "-f", example}, nil, &output, &output); code != 1 || !strings.Contains(output.String(), "Full log: ") {
		t.Errorf("exited with %d:\n%s", code, &output)
	}
}

func TestAPipeCannotAnswerAPrompt(t *testing.T) {
	a := &app{stdin: strings.NewReader("yes\n")}
	if err := a.ask(t.Context(), false, "Remove them?"); err == nil || !strings.Contains(err.Error(), "--yes") {
		t.Errorf("got %v", err)
	}
}

func TestATraceIsWrittenEvenByARunThatIsRefused(t *testing.T) {
	u := newUser(t)
	path := filepath.Join(u.dir, "trace.json")
	u.run(3, "apply", "--masters", "1", "--offline", "--trace", path)
	if trace, err := os.ReadFile(path); err != nil || !json.Valid(trace) || !strings.Contains(string(trace), `"name":"Check"`) {
		t.Errorf("got %s (%v)", trace, err)
	}
	u.fails(2, "--trace: ", "apply", "--masters", "1", "--offline", "--trace", filepath.Join(path, "below"))
	for _, command := range []string{"scale-up", "scale-down", "reset", "start", "stop", "load-image", "certs renew", "restore", "app rollback", "app remove", "node drain", "node clean"} {
		if help, _ := u.run(0, append(strings.Fields(command), "--help")...); !strings.Contains(help, "--trace") {
			t.Errorf("%s has no --trace", command)
		}
	}
}

func TestOnlyAFileOrFlagsAreRememberedAsASource(t *testing.T) {
	for file, remembered := range map[string]bool{"Clusterfile": true, "-": false, "/dev/fd/63": false, "": false} {
		if source, err := (&applyFlags{target: target{file: file}}).source(); err != nil || (source != "") != remembered {
			t.Errorf("-f %q is the source %q (%v)", file, source, err)
		}
	}
	if source, _ := (&applyFlags{masters: "1"}).source(); source == "" {
		t.Error("flags are no source")
	}
}
