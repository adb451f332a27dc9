package clusterfiles

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/pkg/clusterfile"
)

const resizable = `
apiVersion: slipway/v1
kind: Cluster
metadata: {name: c}
spec:
  image: [kubernetes:v1.34.3]
  ssh: {port: 2200, passwdFile: /mine}
  hosts:
    - {roles: [master], container: {count: 3, ports: ["8080:80"]}}
    - {roles: [node], container: {count: 2, hostname: web}, labels: {tier: web}}
    - {roles: [node], ips: [192.0.2.1-192.0.2.3, "192.0.2.1:22"], nodeIPs: [198.51.100.1-198.51.100.4], ssh: {user: ops, pk: /key}}
`

func loadText(t *testing.T, text string) *clusterfile.Clusterfile {
	t.Helper()
	c, err := clusterfile.Load(strings.NewReader(text), clusterfile.LoadOptions{})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return c
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func reloaded(t *testing.T, c *clusterfile.Clusterfile) *clusterfile.Clusterfile {
	t.Helper()
	text, err := c.Redacted()
	if err != nil {
		t.Fatal(err)
	}
	return loadText(t, string(text))
}

// traits is what must stay true of a host, whatever happens to the others.
func traits(hosts []clusterfile.Host) (all []string) {
	for _, h := range hosts {
		line := fmt.Sprint(h, h.Roles, h.Labels, h.NodeIPs, h.SSH.User)
		if h.Container != nil {
			line += fmt.Sprint(h.Container.Ports)
		}
		all = append(all, line)
	}
	slices.Sort(all)
	return all
}

func TestResizingLeavesTheOtherHostsAsTheyAre(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 20 {
		c := loadText(t, resizable)
		for round := range 4 {
			before := c.Hosts()
			master := before[slices.IndexFunc(before, clusterfile.Host.IsMaster)+random.IntN(2)]
			going := map[string]bool{}
			for _, host := range before {
				going[host.String()] = host.String() != master.String() && random.IntN(3) == 0
			}
			goes := func(h clusterfile.Host) bool { return going[h.String()] }
			smaller := reloaded(t, Without(c, goes))
			same(t, traits(slices.DeleteFunc(slices.Clone(before), goes)), traits(smaller.Hosts()))
			same(t, traits(before), traits(reloaded(t, With(smaller, c, smaller, goes)).Hosts()))

			var err error
			if c, err = Grown(smaller, "1", fmt.Sprintf("203.0.113.%d", round+1)); err != nil {
				t.Fatal(err)
			}
			added := slices.DeleteFunc(traits(c.Hosts()), func(line string) bool { return slices.Contains(traits(smaller.Hosts()), line) })
			same(t, [2]int{2, len(smaller.Hosts()) + 2}, [2]int{len(added), len(c.Hosts())})
		}
	}
}

func TestNewHostsAreLikeTheirGroup(t *testing.T) {
	c, err := Grown(Without(loadText(t, resizable), func(h clusterfile.Host) bool { return h.Name == "c-master-1" }), "1", "1")
	if err == nil {
		c, err = Grown(c, "", "192.0.2.3-192.0.2.4")
	}
	if err != nil {
		t.Fatal(err)
	}
	hosts := c.Hosts()
	same(t, "[c-master-2 c-master-3 c-master-4 web web-2 web-3 192.0.2.1:2200 192.0.2.2:2200 192.0.2.3:2200 192.0.2.1 192.0.2.4:2200]", fmt.Sprint(hosts))
	same(t, "web ops", hosts[5].Labels["tier"]+" "+hosts[10].SSH.User)
	same(t, "/key", With(new(clusterfile.Clusterfile), c, c, func(clusterfile.Host) bool { return true }).Hosts()[10].SSH.PK)
	if _, err := Grown(c, "192.0.2.4", ""); err == nil || !strings.Contains(err.Error(), "duplicate address") {
		t.Errorf("a worker as a master: %v", err)
	}
}

func TestARecordChoosesNoneOfTheUsersFiles(t *testing.T) {
	theirs := strings.NewReplacer("/mine", "/theirs", "/key", "/theirs", "  hosts:", "  registries: [{host: r.example, username: u, passwordFile: /theirs}]\n  hosts:").Replace(resizable)
	recorded := loadText(t, theirs)
	for _, local := range []*clusterfile.Clusterfile{loadText(t, resizable), {}} {
		completed, err := CompletedBy(recorded, local)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []*clusterfile.Clusterfile{completed, With(local, recorded, local, func(clusterfile.Host) bool { return true })} {
			if text, _ := c.Redacted(); strings.Contains(string(text), "/theirs") {
				t.Errorf("got\n%s", text)
			}
		}
	}
	for _, field := range []string{"secretEnv: [{name: A, fromFile: /theirs}]", "files: [{from: /theirs, to: /a}]"} {
		if _, err := CompletedBy(loadText(t, resizable+"  "+field), loadText(t, resizable)); err == nil {
			t.Errorf("%s is taken from the record", field)
		}
	}
}
