package ssh

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestRoutes(t *testing.T) {
	home := newHome(t)
	write(t, filepath.Join(home, ".ssh", "conf.d", "a"), "Match exec \"true\"\n User never\nHost included\n Port=2200\n")
	write(t, filepath.Join(home, ".ssh", "config"), "\ufeff"+strings.ReplaceAll(`Include conf.d/*
Host	web*	!web9 # a comment
	HostName %h.example
	user = ops
	IdentityFile "~/my keys/%r"
	ProxyJump a@gate,b@[fd00::1]:23
Match host web1.example user ops
	Port 2222
	HostKeyAlias First
	StrictHostKeyChecking yes
Host gate
	ProxyJump ssh://c@outer:24
Host piped
	ProxyCommand nc %h %p
Host loop
	ProxyJump loop
Host bad
	Port ssh
`, "\n", "\r\n"))
	for _, c := range []struct {
		target Target
		want   string
	}{
		{Target{Host: "web9"}, "[root@web9:22] web9:22 false ~/.ssh/id_ed25519"},
		{Target{Host: "included"}, "[root@included:2200]"},
		{Target{Host: "web1"}, "[c@outer:24 a@gate:22 b@[fd00::1]:23 ops@web1.example:2222] first:22 true ~/my keys/ops"},
		{Target{Host: "web1", User: "me", Port: 1, KeyFile: "~/k", Bastions: []Target{{Host: "b"}}}, "[root@b:22 me@web1.example:1] web1.example:1 false ~/k"},
		{Target{Host: "piped"}, "config:14: the ProxyCommand for piped is not supported"},
		{Target{Host: "piped", Bastions: []Target{{Host: "b"}}}, "[root@b:22 root@piped:22]"},
		{Target{Host: "loop"}, "form a loop"},
		{Target{Host: "bad"}, "config:18: Port is not a number"},
		{Target{Host: "h", Port: 65536}, "from 1 to 65535"},
		{Target{Host: "h", HostKeys: []string{"SHA256:short"}}, "pinned host key 1 is neither"},
		{Target{}, "no address"},
	} {
		hops, err := newDialer(t, Options{}).route(c.target, "root", 0)
		got := fmt.Sprint(err)
		if err == nil {
			h := hops[len(hops)-1]
			got = fmt.Sprintln(hops, h.knownAs, h.strict, filepath.ToSlash(strings.Replace(h.keyFiles[0], home, "~", 1)))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v:\n got %s\nwant %s", c.target, got, c.want)
		}
	}
}
