package registry

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	inmemory "github.com/google/go-containerregistry/pkg/registry"

	"github.com/slipway/slipway/internal/image/remote"
)

func TestPushingToTheUsersRegistry(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	var uploads atomic.Int32
	handler := inmemory.New(inmemory.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			uploads.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	open := func() *External {
		return must(NewExternal(t.Context(), strings.TrimPrefix(server.URL, "http://")+"/team", must(remote.New(remote.Options{}))))
	}
	lacks := func(catalog Catalog) int {
		lacking := must(open().Lacking(t.Context(), catalog))
		return len(lacking.AtHand) + len(lacking.Elsewhere)
	}

	const name = "a.test/web:1"
	part := partOfIndex(name, "amd64")
	whole := must(Union(list(part, partOfIndex(name, "arm64"))))[0]
	wantSame(t, "lacking at first", lacks(Catalog{AtHand: list(part), Elsewhere: outlines(part)}), 2)

	pinned := part
	pinned.Tag = ""
	wantError(t, open().Push(t.Context(), pinned, silent{}), "name the image by a tag")

	check(t, open().Push(t.Context(), part, silent{}))
	wantSame(t, "lacking after an index with a gap", lacks(Catalog{AtHand: list(part), Elsewhere: outlines(part)}), 0)
	wantSame(t, "lacking for another architecture", lacks(Catalog{AtHand: list(whole)}), 1)

	check(t, open().Push(t.Context(), whole, silent{}))
	wantSame(t, "lacking at last", lacks(Catalog{AtHand: list(whole)}), 0)
	wantSame(t, "uploads", int(uploads.Load()), len(whole.Blobs))
}
