//go:build e2e && full

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway/slipway/test/internal/busybox"
)

// pagePart matches a heading, or a block of commands with the block of output that may follow it.
var pagePart = regexp.MustCompile("(?ms)^## ([^\n]*)$|^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")

// reader follows pages of the manual in a folder of their own.
type reader struct {
	dir string
	// office and site are two machines, each with its own store. A heading says which runs its commands.
	office, site shell
	// adapt gives a page's text the lab's names, versions and addresses.
	adapt *strings.Replacer
}

// newReader gives the office the lab's bases and add-ons, which a real reader would download.
func newReader(t *testing.T, cluster string, bases []string, replacements ...string) reader {
	dir, home := t.TempDir(), t.TempDir()
	user := shell{}.with("HOME="+home, "KUBECONFIG="+filepath.Join(home, "kubeconfig"))
	r := reader{dir: dir, office: user.withEmptyStore(t), site: user.withEmptyStore(t), adapt: strings.NewReplacer(replacements...)}
	user.must(t, "install", "-D", "--mode", "0600", os.Getenv("LAB_SSH_KEY"), filepath.Join(home, ".ssh/id_ed25519"))
	for _, parts := range bases {
		r.office.must(t, "slipway", "image", "base", "--from", os.Getenv(parts))
	}
	r.office.must(t, "slipway", "image", "addon", "ingress", "--from", os.Getenv("LAB_ADDON_PARTS"))
	t.Cleanup(func() { r.office.try(t, "slipway", "reset", "--yes", "--cluster", cluster) })
	return r
}

func (r reader) follow(t *testing.T, page string) {
	text := r.adapt.Replace(readFile(t, filepath.Join("../../docs", page)))
	if strings.Contains(text, "192.0.2.") {
		t.Fatalf("%s has an address that no host of the lab stands for", page)
	}
	step, heading, ran := inOrder(t), "", 0
	for _, part := range pagePart.FindAllStringSubmatch(text, -1) {
		if part[1] != "" {
			heading = part[1]
			continue
		}
		machine := r.office
		if strings.HasPrefix(heading, "At the site") {
			machine = r.site
		}
		step(heading, func(t *testing.T) {
			got := machine.try(t, "bash", "-euo", "pipefail", "-c", "cd \"$0\"; exec 2>&1\n"+part[2], r.dir).expect(t, 0)
			if !outputPattern(part[3]).MatchString(got) {
				t.Fatalf("the page shows:\n%s\nThe commands printed:\n%s", part[3], got)
			}
			t.Log(got)
		})
		ran++
	}
	wantEqual(t, "the blocks that have run", ran, strings.Count(text, "```sh\n"))
}

// outputPattern wants the lines in their order, with any others between them. "…" stands for any words.
func outputPattern(shown string) *regexp.Regexp {
	var lines []string
	for line := range strings.Lines(shown) {
		words := regexp.QuoteMeta(strings.Join(strings.Fields(line), " "))
		lines = append(lines, `^ *`+strings.NewReplacer(" … ", `\b.*\b`, "… ", `.*\b`, " …", `\b.*`, " ", ` +`).Replace(words)+` *$`)
	}
	return regexp.MustCompile("(?m)" + strings.Join(lines, "(?s:.*)"))
}

func TestWalkThroughOnALaptop(t *testing.T) {
	const cluster, from = namePrefix + "demo", "busybox:1.37.0"
	r := newReader(t, cluster, []string{"LAB_PARTS"}, "demo", cluster, "8080", "18280")
	archive, err := busybox.ArchiveAs(from)
	if err != nil {
		t.Fatal(err)
	}
	r.office.feed(t, string(archive), "docker", "load").expect(t, 0)
	t.Cleanup(func() { r.office.try(t, "docker", "rmi", "hello:dev", from) })
	r.follow(t, "walkthrough-laptop.md")
}

func TestWalkThroughsOfAProduct(t *testing.T) {
	const cluster = namePrefix + "prod"
	hosts, registry := startHosts(t, 2), shopRegistry(t)
	registry.PushBusybox(t, "library/busybox:1.37.0")
	allowReboots(t, hosts)
	r := newReader(t, cluster+"-twin", []string{"LAB_OLDER_PARTS", "LAB_PARTS"},
		"name: prod", "name: "+cluster, "192.0.2.10", hosts[0], "192.0.2.20", hosts[1], "v1.36.4", "v1.33.4", "v1.37.2", "v1.34.3",
		"image build", "image build --mirror docker.io="+registry.URL())
	step := inOrder(t)
	step("shipping", func(t *testing.T) { r.follow(t, "walkthrough-shipping.md") })
	step("production", func(t *testing.T) { r.follow(t, "walkthrough-production.md") })
}
