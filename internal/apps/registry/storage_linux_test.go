package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/pkg/infradriver"
)

// master runs the real scripts, on a temporary folder in place of the registry's.
type master struct {
	t       *testing.T
	root    string
	written []string
	batches int
}

func newMaster(t *testing.T) *master { return &master{t: t, root: t.TempDir()} }

func (m *master) local(text string) string { return strings.ReplaceAll(text, dir, m.root) }

func (m *master) Run(ctx context.Context, cmd infradriver.Command) error {
	if slices.Contains(cmd.Argv, "start-registry") {
		return nil
	}
	argv := slices.Clone(cmd.Argv)
	for i := range argv {
		argv[i] = m.local(argv[i])
	}
	output, err := exec.CommandContext(ctx, argv[0], argv[1:]...).Output()
	if err == nil && cmd.Stdout != nil {
		_, err = cmd.Stdout.Write(bytes.ReplaceAll(output, []byte(m.root), []byte(dir)))
	}
	return err
}

func (m *master) WriteFiles(_ context.Context, files ...infradriver.File) error {
	m.batches++
	for _, file := range files {
		source := must(file.Open())
		content, err := io.ReadAll(io.LimitReader(source, file.Size))
		if err = errors.Join(err, source.Close(), os.MkdirAll(path.Dir(m.local(file.Path)), 0o755)); err != nil {
			return err
		}
		check(m.t, os.WriteFile(m.local(file.Path), content, file.Mode))
		m.written = append(m.written, file.Path)
	}
	return nil
}

func (m *master) survey() *Storage { return must(Survey(m.t.Context(), m)) }

// store returns the paths that it wrote.
func (m *master) store(images ...embedded.Image) []string {
	m.written = nil
	storage := m.survey()
	check(m.t, storage.Write(m.t.Context(), storage.Missing(images), silent{}))
	return m.written
}

func TestOnlyWhatIsMissingIsWrittenAndTagsComeLast(t *testing.T) {
	node, first, second := newMaster(t), newImage("a.test:5000/web:1", "amd64", "base", "1"), newImage("a.test:5000/web:1", "amd64", "base", "2")
	node.store(first)
	wantSame(t, "a second time", node.store(first), nil)

	const repository = storageDir + "/repositories/a.test_5000/web/"
	layer := second.Blobs[2].Digest
	wantSame(t, "a new version", node.store(second), []string{
		blobPath(layer), blobPath(second.Digest()), repository + "_layers/sha256/" + layer.Hex + "/link",
		repository + "_manifests/revisions/sha256/" + second.Digest().Hex + "/link", repository + "_manifests/tags/1/current/link",
	})

	check(t, os.Truncate(node.local(blobPath(layer)), 0))
	check(t, os.WriteFile(node.local(blobPath(second.Digest())), make([]byte, second.Manifests[0].Size), 0o644))
	wantSame(t, "after damage", node.store(second), []string{blobPath(layer), blobPath(second.Digest())})
}

func TestReplacedImagesAreRemovedAndSharedLayersStay(t *testing.T) {
	node, old, kept := newMaster(t), newImage("a.test/web:old", "amd64", "base", "1"), newImage("a.test/web:1", "amd64", "base", "2")
	node.store(old, kept)
	storage := node.survey()
	check(t, storage.Remove(t.Context(), storage.Surplus(list(kept))))

	storage = node.survey()
	found, lacking := storage.Find(outlines(old, kept))
	wantSame(t, "found and lacking", []string{found[0].Name(), lacking[0].Name()}, []string{kept.Name(), old.Name()})
	wantSame(t, "left to do", len(storage.Surplus(found))+len(storage.Missing(found)), 0)
	wantSame(t, "tags", len(must(os.ReadDir(node.local(storageDir+"/repositories/a.test/web/_manifests/tags")))), 1)
}

func TestAMasterCopiesFromAnotherButNoDamage(t *testing.T) {
	from, to, img := newMaster(t), newMaster(t), partOfIndex("web:1", "arm64")
	from.store(img)
	found, _ := from.survey().Find(outlines(img))
	to.store(found...)
	wantSame(t, "missing from the copy", to.store(img), nil)

	check(t, os.WriteFile(from.local(blobPath(img.Blobs[1].Digest)), []byte("ARM64"), 0o644))
	third := newMaster(t).survey()
	wantError(t, third.Write(t.Context(), third.Missing(found), silent{}), "is damaged on the master")
}

func TestManyFilesGoInBatches(t *testing.T) {
	var layers []string
	for i := range batchFiles {
		layers = append(layers, fmt.Sprint(i))
	}
	node := newMaster(t)
	wantSame(t, "files", len(node.store(newImage("web:1", "amd64", layers...))), 2*(batchFiles+2)+1)
	wantSame(t, "batches", node.batches, 3)
}

func TestTheCertificateIsKeptWhileItFits(t *testing.T) {
	node := newMaster(t)
	server := Server{Address: netip.MustParseAddrPort("[2001:db8::1]:5001"), Authority: must(pki.NewAuthority(pki.Options{}))}
	runs := func(server Server) bool {
		found := node.survey()
		found.current = true
		return server.Runs(found)
	}
	wantSame(t, "runs before the start", runs(server), false)
	check(t, server.Start(t.Context(), node.survey(), nil))
	wantSame(t, "runs", runs(server), true)
	wantSame(t, "runs without having answered", server.Runs(node.survey()), false)
	wantSame(t, "the key's mode", must(os.Stat(node.local(keyPath))).Mode(), 0o600)

	moved, foreign := server, server
	moved.Address, foreign.Authority = netip.MustParseAddrPort("[2001:db8::1]:5002"), must(pki.NewAuthority(pki.Options{}))
	wantSame(t, "runs on another port or under another CA", runs(moved) || runs(foreign), false)
	node.written = nil
	check(t, moved.Start(t.Context(), node.survey(), nil))
	wantSame(t, "written for another port", node.written, []string{caPath, configPath})
}

func TestAnOpenRegistryIsRecognisedUntilItIsRestricted(t *testing.T) {
	node := newMaster(t)
	restricted := Server{Address: netip.MustParseAddrPort("192.0.2.1:5001"), Authority: must(pki.NewAuthority(pki.Options{}))}
	open := restricted
	open.Open = true
	state := func() []bool {
		found := node.survey()
		found.current = true
		return []bool{must(IsOpen(t.Context(), node)), found.Open(), open.Runs(found), restricted.Runs(found)}
	}
	wantSame(t, "without a registry", state(), []bool{false, false, false, false})
	check(t, open.Start(t.Context(), node.survey(), nil))
	check(t, os.Remove(node.local(caPath)))
	wantSame(t, "open", state(), []bool{true, true, true, false})
	check(t, restricted.Start(t.Context(), node.survey(), nil))
	wantSame(t, "restricted", state(), []bool{false, false, false, true})
	check(t, os.WriteFile(node.local(caPath), must(pki.NewAuthority(pki.Options{})).CACert(), 0o644))
	wantSame(t, "trusting another CA", state(), []bool{false, false, false, false})
}
