package install

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// docker lists images, or loads one the way that Docker's own store does.
func (n *fakeNode) docker(cmd infradriver.Command) error {
	if cmd.Stdin == nil {
		for name, id := range n.dockerImages {
			fmt.Fprintln(cmd.Stdout, name, id)
		}
		return nil
	}
	entries, archive := map[string][]byte{}, tar.NewReader(cmd.Stdin)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if entries[header.Name], err = io.ReadAll(archive); err != nil {
			return err
		}
	}
	var listing tarball.Manifest
	if err := json.Unmarshal(entries["manifest.json"], &listing); err != nil {
		return err
	}
	loaded := listing[0]
	if len(loaded.Layers) == 0 || slices.ContainsFunc(loaded.Layers, func(layer string) bool { return len(entries[layer]) == 0 }) {
		return fmt.Errorf("the archive lacks a layer of %q", loaded.Layers)
	}
	n.dockerImages[loaded.RepoTags[0]] = fmt.Sprintf("sha256:%x", sha256.Sum256(entries[loaded.Config]))
	n.history = append(n.history, "load an image")
	return nil
}

// patched returns a base with further files, which hold their own names.
func patched(from *base.Base, paths ...string) *base.Base {
	whole, payload := *from, *from.Payload
	payload.Files = slices.Clone(payload.Files)
	for _, path := range paths {
		payload.Files = append(payload.Files, image.NewFile(path, 0o644, []byte(path)))
	}
	whole.Payload = &payload
	return &whole
}

func dockerSpec(t *testing.T) Spec {
	t.Helper()
	_, spec := specs(t)
	spec.Base = patched(spec.Base, slices.Concat(dockerPayload(), toolkitPayload(), []string{"docker/runc"})...)
	spec.Runtime.Type = clusterfile.RuntimeDocker
	return spec
}

func TestWhatADockerNodeIsGiven(t *testing.T) {
	spec := dockerSpec(t)
	spec.Host.GPU = clusterfile.GPUNvidia
	spec.Runtime.DockerArgs = []string{`--label=a "b" $c 5%`, "--log-driver", "journald"}
	spec.Runtime.Registries = []clusterfile.Registry{
		{Host: "docker.io", Mirrors: []string{"https://mirror.test"}, Username: "hub", Password: "a:b"},
		{Host: "mirror.test", CA: "the certificate\n"},
		{Host: "plain.test:5000", PlainHTTP: true, Username: "ops", Password: "c"},
		{Host: "unverified.test", SkipVerify: true},
	}
	node := newNode(t, spec)
	node.install(spec)
	var got strings.Builder
	for _, path := range node.inventory().Files {
		if strings.Contains(path, "docker") || strings.Contains(path, "/etc/containerd") || strings.HasPrefix(path, "/var/") {
			fmt.Fprintf(&got, "==> %s %04o\n", path, node.files[path].Mode)
			if !strings.HasPrefix(path, unitDir) && !strings.HasPrefix(path, programDir) {
				got.Write(node.files[path].content)
			}
		}
	}
	wantGolden(t, "docker", got.String())
	if len(node.images) > 0 || len(node.dockerImages) != len(systemImages(spec.Base, false)) {
		t.Errorf("containerd has %v, and Docker %v", node.images, node.dockerImages)
	}
	if again := node.install(spec); len(again) > 0 {
		t.Errorf("a second run did %q", again)
	}

	spec.Runtime.Registries = nil
	did := node.install(spec)
	if _, kept := node.files[dockerCertsDir+"/mirror.test/"+dockerCAName]; kept || !slices.Contains(did, "start "+dockerUnit) || slices.Contains(did, "load an image") {
		t.Errorf("dropping the registries did %q", did)
	}
}

func TestInstallingDockerCanBeCutOffAnywhere(t *testing.T) {
	spec := dockerSpec(t)
	cutEverywhere(t, spec, func() *fakeNode { return newNode(t, spec) }, func(*fakeNode) {}, func(node *fakeNode) {
		if !node.units[criDockerdUnit].Enabled || !slices.Contains(node.inventory().Trees, dockerDataRoot) {
			t.Errorf("got %v and %q", node.units, node.inventory().Trees)
		}
	})
}

func TestDockerGoesOnTopOfATemplate(t *testing.T) {
	spec := dockerSpec(t)
	node := newNode(t, spec)
	template, err := TemplatePlan(spec.Base, node.gather())
	check(t, err)
	check(t, template.Apply(t.Context(), node, silent{}))
	if _, found := node.files[programDir+"/dockerd"]; found {
		t.Error("the template, which clusters of any runtime share, has Docker")
	}
	if did := node.install(spec); !slices.Contains(did, "load an image") {
		t.Errorf("containerd's images were taken for Docker's: %q", did)
	}
}

func TestAStoreThatDidNotAnswerIsAskedAgain(t *testing.T) {
	_, containerd := specs(t)
	for _, spec := range []Spec{containerd, dockerSpec(t)} {
		node := newNode(t, spec)
		node.install(spec)
		node.busy, node.history = true, nil
		check(t, node.plan(spec).Apply(t.Context(), node, silent{}))
		if len(node.history) != 1 || !strings.HasPrefix(node.history[0], "run "+programDir) {
			t.Errorf("want only a listing, got %q", node.history)
		}
	}
}

func TestADamagedImageIsNamedAndNotLoaded(t *testing.T) {
	spec := dockerSpec(t)
	pause := spec.Base.Image(base.Pause)
	archive, err := pause.File.ReadAll(1 << 20)
	check(t, err)
	for _, length := range []int{0, 700, len(archive) / 2} {
		node := newNode(t, spec)
		err := dockerStore{}.load(t.Context(), node, pause, bytes.NewReader(archive[:length]))
		if err == nil || !strings.Contains(err.Error(), pause.Ref) || len(node.dockerImages) > 0 {
			t.Errorf("with %d bytes: %v", length, err)
		}
	}
}

func TestWhatDockerCannotHonourIsRefused(t *testing.T) {
	spec := dockerSpec(t)
	type registries = []clusterfile.Registry
	hub := func(mirror string) clusterfile.Registry {
		return clusterfile.Registry{Host: "docker.io", Mirrors: []string{mirror}}
	}
	for _, test := range []struct {
		args       string
		registries registries
		want       string
	}{
		{"--bip=10.1.0.1/24 --log-opt max-size=1g -H tcp://127.0.0.1:2375 --add-runtime a=b", nil, ""},
		{"--data-root /secret", nil, `remove --data-root, which clashes with "data-root"`},
		{"-g/secret", nil, "use containerRuntime.dataRoot"},
		{"--exec-opt=secret", nil, "systemd cgroup driver"},
		{"--config-file=/secret", nil, "remove --config-file"},
		{"--insecure-registry=10.0.0.0/8", nil, ""},
		{"--insecure-registry=secret", registries{{Host: "a.test", PlainHTTP: true}}, `"insecure-registries"`},
		{"", registries{hub("https://a.test/"), {Host: "a.test", SkipVerify: true}}, ""},
		{"", registries{hub("https://a.test/v2/hub")}, "no path in the mirror"},
		{"", registries{hub("https://a.test"), {Host: "a.test", Username: "ops"}}, "does not log in to a mirror"},
		{"", registries{{Host: "a.test", Mirrors: []string{"https://b.test"}}}, "mirrors only for docker.io"},
		{"", registries{{Host: "docker.io", SkipVerify: true}}, "takes no plainHTTP"},
	} {
		spec.Runtime.DockerArgs, spec.Runtime.Registries = strings.Fields(test.args), test.registries
		err := errors.Join(CheckRuntime(spec.Base, spec.Runtime, "")...)
		if (err == nil) != (test.want == "") || err != nil && (!strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q, %v: got %v, want %q", test.args, test.registries, err, test.want)
		}
	}
}
