package spread

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infratest"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestAFileIsTakenOnlyWithItsTicketAndOnce(t *testing.T) {
	blob, other := Blob{File: infradriver.NewFile("", 0, []byte("program"))}, Blob{File: infradriver.NewFile("", 0, []byte("another"))}
	own, foreign := &door{blobs: []Blob{blob, other}, secret: "of this run"}, &door{secret: "of another"}
	dir := t.TempDir()
	for _, each := range []struct {
		name, sent string
		kept       bool
	}{
		{"no ticket", blob.SHA256 + "program", false},
		{"the hash that the listener shows", own.admissions()[0][:64] + "program", false},
		{"another run's ticket", foreign.ticket(blob, 0) + "program", false},
		{"another file's ticket", own.ticket(other, 0) + "program", false},
		{"altered content", own.ticket(blob, 0) + "pr0gram", false},
		{"a used ticket", own.ticket(blob, 0) + "program", false},
		{"the second attempt", own.ticket(blob, 1) + "program", true},
	} {
		var answer strings.Builder
		cmd := infradriver.Script("take-file", takeScript, append([]string{dir}, own.admissions()...)...)
		cmd.Stdin, cmd.Stdout = strings.NewReader(each.sent), &answer
		_ = infratest.Here{}.Run(t.Context(), cmd) // the answer and the file tell
		_, err := os.Stat(filepath.Join(dir, blob.SHA256))
		if (answer.String() == "kept\n") != each.kept || (err == nil) != each.kept {
			t.Errorf("%s: answered %q, and the file: %v", each.name, &answer, err)
		}
	}
}
