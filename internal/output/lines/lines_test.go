package lines

import (
	"slices"
	"strings"
	"testing"
)

func written(t *testing.T, text string, piece int) (got []string) {
	t.Helper()
	writer := NewWriter(func(line string) { got = append(got, line) })
	for part := range slices.Chunk([]byte(text), piece) {
		if n, err := writer.Write(part); n != len(part) || err != nil {
			t.Fatalf("wrote %d of %d: %v", n, len(part), err)
		}
	}
	writer.Flush()
	writer.Flush()
	return got
}

func TestLinesDoNotDependOnHowTheyArrive(t *testing.T) {
	for text, want := range map[string][]string{"": nil, "\n": {""}, "one\n\né\r\n": {"one", "", "é\r"}, "one\ntwo": {"one", "two"}} {
		for piece := 1; piece <= len(text)+1; piece++ {
			if got := written(t, text, piece); !slices.Equal(got, want) {
				t.Errorf("%q in pieces of %d: got %q", text, piece, got)
			}
		}
	}
}

func TestAnEndlessLineIsPassedOnInParts(t *testing.T) {
	text := strings.Repeat("x", 3*longest)
	if got := written(t, text, 1024); len(got) != 3 || strings.Join(got, "") != text {
		t.Errorf("got %d parts", len(got))
	}
}
