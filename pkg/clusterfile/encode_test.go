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
	if strings.Contains(string(text), "{{") {
		t.Errorf("this would be taken for a template:\n%s", text)
	}
	return mustLoad(t, string(text))
}

func TestRedactedLosesOnlySecrets(t *testing.T) {
	c := mustLoad(t, strings.Replace(readFile(t, "testdata/full.yaml"), "passwdEnv:", "passwd:", 1))
	got := reload(t, c)
	same(t, "007123", c.Spec.SSH.Passwd)
	c.Spec.SSH.Passwd, c.Spec.SSH.PKPasswd, c.Spec.Hosts[4].SSH.Passwd = "", "", ""
	config := &c.Configs[0].Spec
	config.Data, config.DataDigest = "", config.Digest()
	same(t, c, got)
}

func TestFullEncodingLosesNothing(t *testing.T) {
	c := mustLoad(t, readFile(t, "testdata/full.yaml")+document(kindConfig, "empty", `{path: a, data: ""}`))
	c.Spec.Env["HTTP_PROXY"] = "http://me:pw@proxy.example.com"
	text, err := encoder{}.file(c)
	if err != nil {
		t.Fatal(err)
	}
	same(t, c, mustLoad(t, string(text)))
	if want := "  data: |\n    replicas: 3\n"; !strings.Contains(string(text), want) {
		t.Errorf("no %q in:\n%s", want, text)
	}
}

func TestRedactedKeepsAnyText(t *testing.T) {
	pieces := []string{
		"a", "0", " ", "\t", "\n", "\r", ":", "#", "-", "'", `"`, `\`, "=", "{", "{{", "}}", "\n", "\n  ", "...", "*", "null", "~", "---",
		"\u00A0", "\u0085", "\u2028", "\uFEFF", "“", "é", "😀", "\x1b",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		entry := "K=" + text.String()
		quoted := func(s string) string { return strings.ReplaceAll(strconv.QuoteToASCII(s), "{", `\x7B`) }
		program := text.String() + "x" + text.String()
		c := mustLoad(t, withSpec("env: ["+quoted(entry)+"]")+document(kindPlugin, "p", "{action: pre-guest, data: "+quoted(program)+"}"))
		same(t, program, c.Plugins[0].Spec.Data)
		same(t, []string{entry}, c.Spec.Env.List())
		same(t, c, reload(t, c))
	}
}
