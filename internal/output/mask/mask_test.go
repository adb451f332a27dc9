package mask

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func streamed(m *Masker, text string) string {
	var shown []string
	stream := m.Stream(func(line string) { shown = append(shown, line) })
	for line := range strings.SplitSeq(text, "\n") {
		stream.Line(line)
	}
	stream.Flush()
	return strings.Join(shown, "\n")
}

func TestWhatIsHidden(t *testing.T) {
	m := New([]string{"hunter2", "first line\nsecond line\n", "q%", ""}, 1)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for text, want := range map[string]string{
		"a hunter2 b":                            "a *** b",
		"Basic " + encode("u:hunter2\n") + " ok": "Basic *** ok",
		"auth=" + encode("key:\n  second line"):  "auth=***",
		"short " + encode("q%"):                  "short ***",
		"dTpo\ndW50\nZXIy\nCg==":                 "dTpo\n***\n***\nCg==",
		encode("u:hunter3") + "\n\nC:\\new\\":    encode("u:hunter3") + "\n\nC:\\new\\",
	} {
		if got := streamed(m, text); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestASecretIsHiddenAnywhereInBase64(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 8))
	noise := func(n int) []byte {
		data := make([]byte, n)
		for i := range data {
			data[i] = byte(random.UintN(256))
		}
		return data
	}
	alphabets := []*base64.Encoding{base64.StdEncoding, base64.URLEncoding, base64.RawStdEncoding, base64.RawURLEncoding}
	breaks := []string{"\n", "\r\n", "\n    ", " ", `\n`, "\n12:00:01 host unit[7]: "}
	for range 5000 {
		before, secret, after := noise(random.IntN(130)), noise(shortestEncoded+random.IntN(150)), noise(random.IntN(130))
		encoded := alphabets[random.IntN(len(alphabets))].EncodeToString(slices.Concat(before, secret, after))
		width, lineBreak := []int{76, 64, 1000, narrowestWrap + random.IntN(60)}[random.IntN(4)], breaks[random.IntN(len(breaks))]
		// Each row is hidden if it has a character that the secret alone decides.
		var rows, want []string
		for at := 0; at < len(encoded); at += width {
			row := encoded[at:min(at+width, len(encoded))]
			rows = append(rows, row)
			if (at+len(row)-1)*6 >= len(before)*8 && (at+1)*6 <= (len(before)+len(secret))*8 {
				row = Hidden
			}
			want = append(want, row)
		}
		const frame = "it begins\ndata: %s\nit ends"
		text, m := fmt.Sprintf(frame, strings.Join(rows, lineBreak)), New([]string{string(secret)}, shortestEncoded)
		for how, got := range map[string]string{"whole": m.Text(text), "streamed": streamed(m, text)} {
			if got != fmt.Sprintf(frame, strings.Join(want, lineBreak)) {
				t.Fatalf("%s, %q after %d bytes:\n%s\ngave\n%s", how, secret, len(before), text, got)
			}
		}
	}
}

func TestOrdinaryLinesAreNotKeptWaiting(t *testing.T) {
	var shown string
	// In base64, this secret starts with "aHVu".
	stream := New([]string{"hunter2"}, 1).Stream(func(line string) { shown = line })
	for _, line := range []string{"waiting for the data", "", "deployment.apps/shop-of-many-things created"} {
		if stream.Line(line); shown != line {
			t.Errorf("%q was not passed on", line)
		}
	}
}
