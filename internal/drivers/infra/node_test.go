package infra

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestACommandReadsAsItWouldBeTyped(t *testing.T) {
	script := Script("probe", "the program", "$x")
	for want, argv := range map[string][]string{
		"ls 'a b' ''":           {"ls", "a b", ""},
		"probe '$x'":            script.Argv,
		"unshare -m probe '$x'": append([]string{"unshare", "-m"}, script.Argv...),
		"sh -c true":            {"sh", "-c", "true"},
	} {
		if got := (Command{Argv: argv}).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFailureIsShortAndEndsWithWholeLinesOfStderr(t *testing.T) {
	_, stderr, end := Outputs(Command{})
	for i := range 1000 {
		fmt.Fprintln(stderr, "line", i)
	}
	message := (&CommandError{Node: "n", Command: "x" + strings.Repeat("é", 500), ExitCode: 3, Stderr: end.String()}).Error()
	if !strings.Contains(message, "é...` exited with 3:\nline ") || !strings.HasSuffix(message, "line 999") || !utf8.ValidString(message) || len(message) > tailSize+200 {
		t.Errorf("got %s", message)
	}
}
