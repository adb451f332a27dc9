package clusterfile

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func reload(t *testing.T, c *Clusterfile) *Clusterfile {
	t.Helper()
	text, err := c.Redacted()
	if err != nil {
		t.Fatal(err)
	}
	return mustLoad(t, string(text))
}

func TestRedactedLosesOnlySecrets(t *testing.T) {
	c := mustLoad(t, strings.Replace(readFile(t, "testdata/full.yaml"), "passwdEnv:", "passwd:", 1))
	got := reload(t, c)
	same(t, "007123", c.Spec.SSH.Passwd)
	c.Spec.SSH.Passwd, c.Spec.SSH.PKPasswd, c.Spec.Hosts[4].SSH.Passwd = "", "", ""
	same(t, c, got)
}

func TestRedactedKeepsAnyText(t *testing.T) {
	pieces := []string{
		"a", "0", " ", "\t", "\n", "\r", ":", "#", "-", "'", `"`, `\`, "=", "{", "*", "null", "~", "---",
		"\u00A0", "\u0085", "\u2028", "\uFEFF", "“", "é", "😀", "\x1b",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var text strings.Builder
		for range random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		entry := "K=" + text.String()
		c := mustLoad(t, withSpec("env: ["+strconv.QuoteToASCII(entry)+"]"))
		same(t, []string{entry}, c.Spec.Env.List())
		same(t, c, reload(t, c))
	}
}
