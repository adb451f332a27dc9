package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestNamesSurviveTheRecordAndNeverMix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	places := map[string]string{}
	for range 500 {
		img := newImage("x", "amd64")
		img.Host = pick("", "docker.io", "a.test", "a.test:5000", "a.test-5000.x", "localhost", "[fd00::1]:5000", "[fd00::2]:5000")
		img.Repository, img.Tag = pick("app", "library/app", "a.test/app", "localhost/app", "v1.2"), pick("", "1", "v1.0")
		back := outlines(img)[0]
		wantSame(t, img.Name(), []string{back.Host, back.Repository, back.Tag, back.Digest().Hex}, []string{img.Host, img.Repository, img.Tag, img.Digest().Hex})
		if other, taken := places[location(img)]; taken && other != recordName(img) {
			t.Fatalf("%s and %s are both kept as %s", other, recordName(img), location(img))
		}
		places[location(img)] = recordName(img)
	}
}

func TestALoadedTagLastsUntilTheApplicationsChanges(t *testing.T) {
	for _, name := range []string{"a.test/web:1", "web:1"} {
		first, second, loaded := newImage(name, "amd64", "1"), newImage(name, "amd64", "2"), newImage("a.test/web:1", "amd64", "mine")
		pinned := map[string]string{loaded.Name(): loaded.Digest().String(), "a.test/other:1": "sha256:0"}

		served := WithLoaded(WithApplied(nil, list(first)), list(loaded))
		wantSame(t, "after the same application", WithApplied(served, list(first)), served)
		wantSame(t, "after none", WithApplied(served, nil), served)
		wantSame(t, "what is served", NewCatalog(served, list(first)).Elsewhere[0].Digest(), loaded.Digest())
		wantSame(t, "outdated", Outdated(served, pinned, pinned), nil)
		wantSame(t, "after loading again", WithLoaded(served, list(loaded)), served)
		wantSame(t, "after the loaded one is lost", Without(served, list(loaded)), WithApplied(nil, list(first)))

		served = WithApplied(WithApplied(served, list(second)), list(second))
		wantSame(t, "after a new one", served, []records.ServedImage{
			{Name: name, Digest: second.Digest().String(), Replaced: []string{loaded.Digest().String(), first.Digest().String()}},
		})
		wantSame(t, "outdated without a pin", Outdated(served, pinned, nil), []string{loaded.Name()})
		wantSame(t, "the user's own", Outdated(served, map[string]string{loaded.Name(): "sha256:0"}, nil), nil)
	}
}

func TestUnion(t *testing.T) {
	const name = "a.test/web:1"
	amd, arm, newer := newImage(name, "amd64", "1"), newImage(name, "arm64", "1"), newImage(name, "amd64", "2")
	both := []string{"linux/amd64", "linux/arm64"}

	parts := must(Union(list(partOfIndex(name, "amd64"), partOfIndex(name, "arm64"))))
	wantSame(t, "an index's digest", parts[0].Digest(), partOfIndex(name, "amd64").Digest())
	wantSame(t, "its platforms", must(Platforms(parts[0])), both)

	wantSame(t, "the later of two", must(Union(list(amd, newer)))[0].Digest(), newer.Digest())

	joined := must(Union(list(amd, arm, newer)))
	wantSame(t, "the platforms of a new index", must(Platforms(joined[0])), both)
	wantSame(t, "its manifest for amd64", must(ForArch(joined[0], "amd64")).Manifests[1].Digest, newer.Digest())

	if _, err := ForArch(amd, "arm64"); !errors.Is(err, ErrPlatform) {
		t.Errorf("got %v for the wrong architecture", err)
	}
}

// sink keeps what a command is given.
type sink struct {
	infradriver.Node
	bytes.Buffer
}

func (s *sink) Run(_ context.Context, cmd infradriver.Command) error {
	_, err := io.Copy(s, cmd.Stdin)
	return err
}

func TestANodeGetsItsArchitectureUnderTheWholeImagesDigest(t *testing.T) {
	const name = "a.test/web:1"
	whole := must(Union(list(partOfIndex(name, "amd64"), partOfIndex(name, "arm64"))))[0]
	var node sink
	check(t, must(ForArch(whole, "arm64")).Import(t.Context(), &node, silent{}))

	archive := must(embedded.SpoolArchive(t.Context(), &node.Buffer))
	defer archive.Close()
	got := archive.Images[0]
	wantSame(t, "the image", []string{got.Name(), got.Digest().Hex}, []string{name, whole.Digest().Hex})
	wantSame(t, "its platforms", must(Platforms(got)), []string{"linux/arm64"})
}
