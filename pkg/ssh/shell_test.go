//go:build unix

package ssh

import (
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAnyArgumentSurvivesTheLoginShell(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var args []string
	for range 300 {
		arg := make([]byte, random.IntN(12))
		for i := range arg {
			const awkward = "'\"\\!$%0c7 \n"
			if arg[i] = byte(1 + random.IntN(255)); random.IntN(2) == 0 {
				arg[i] = awkward[random.IntN(len(awkward))]
			}
		}
		args = append(args, string(arg))
	}
	got, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", loginLine(append([]string{"printf", `%s\0`}, args...))).Output()
	if want := strings.Join(args, "\x00") + "\x00"; err != nil || string(got) != want {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
}

func TestAMarkerIsFoundAfterAnyNoise(t *testing.T) {
	for length := 4080; length < 4100; length++ {
		r := newMarkedReader(iotest.HalfReader(strings.NewReader("a;"+strings.Repeat("x", length)+"tag:ready;tag:output;")), "tag")
		word, _, err := r.next()
		if rest := must(io.ReadAll(r)); err != nil || word != "ready" || string(rest) != "tag:output;" {
			t.Errorf("after %d bytes: %q, %q, %v", length, word, rest, err)
		}
	}
}

func TestBadRequestsAreRefusedBeforeConnecting(t *testing.T) {
	good := File{Path: "/a", SHA256: strings.Repeat("0", 64), Open: func() (io.ReadCloser, error) { return nil, io.EOF }}
	at := func(path string) File {
		file := good
		file.Path = path
		return file
	}
	var client Client
	for _, files := range [][]File{{at("a")}, {at("/")}, {at("/a/../b")}, {at("/a\nb")}, {good, good}, {{Path: "/a"}}} {
		if client.Upload(t.Context(), files...) == nil {
			t.Errorf("accepted %v", files)
		}
	}
	for _, argv := range [][]string{nil, {"echo", "a\x00b"}} {
		if client.Run(t.Context(), Command{Argv: argv}) == nil {
			t.Errorf("accepted %q", argv)
		}
	}
}
