package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

const size = 10000

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content() []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func newClient() *Client {
	return &Client{Transport: NewTransport(), CheckPlainHTTP: func(string) error { return nil }, Pause: time.Millisecond}
}

func newCache(t *testing.T) *Cache {
	t.Helper()
	cache, err := OpenCache(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, cache.Close()) })
	return cache
}

func serve(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

func whole(w http.ResponseWriter, r *http.Request) { serve(content())(w, r) }

func noRange(w http.ResponseWriter, r *http.Request) {
	r.Header.Del("Range")
	whole(w, r)
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// cut sends at most n bytes of an answer and then hangs up, or goes silent.
func cut(next http.HandlerFunc, n int, silent bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		next(answer, r)
		for key, values := range answer.Header() {
			w.Header()[key] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Next(n))
		_ = http.NewResponseController(w).Flush()
		if silent {
			<-r.Context().Done()
		}
	}
}

// release serves "tool" and its checksum. Each download gets the next answer, or the last again.
type release struct {
	mu      sync.Mutex
	answers []http.HandlerFunc
	noHead  bool
	offsets []string
}

func (s *release) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/tool.sha256":
		_, _ = fmt.Fprintf(w, "%x", sha256.Sum256(content()))
	case r.Method == http.MethodHead && s.noHead:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case r.Method == http.MethodHead:
		whole(w, r)
	default:
		s.mu.Lock()
		answer := s.answers[min(len(s.offsets), len(s.answers)-1)]
		var offset int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset)
		s.offsets = append(s.offsets, fmt.Sprint(offset))
		s.mu.Unlock()
		answer(w, r)
	}
}

func locate(t *testing.T, client *Client, address string) File {
	t.Helper()
	folder, err := url.Parse(address)
	must(t, err)
	file, err := client.Release(t.Context(), folder, "tool", "tool.sha256")
	must(t, err)
	return file
}

func TestFetch(t *testing.T) {
	type answers = []http.HandlerFunc
	damaged := content()
	damaged[5]++
	silence := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for _, test := range []struct {
		name           string
		answers        answers
		cached         []byte
		noHead, stalls bool
		// offsets lists where each request asked to start.
		offsets, fails string
		kept           int
	}{
		{name: "whole", answers: answers{whole}, offsets: "0"},
		{name: "no size beforehand", answers: answers{cut(whole, 6000, false)}, noHead: true, offsets: "0 6000"},
		{name: "cut more often than the attempts", answers: answers{cut(whole, 2000, false)}, offsets: "0 2000 4000 6000 8000"},
		{name: "Range is ignored", answers: answers{cut(noRange, 3000, false), noRange}, offsets: "0 3000"},
		{name: "busy", answers: answers{status(503), status(429), whole}, offsets: "0 0 0"},
		{name: "stalls", answers: answers{silence, cut(whole, 3000, true), whole}, stalls: true, offsets: "0 0 3000"},
		{name: "cached", cached: content()},
		{name: "cut in an earlier run", answers: answers{whole}, cached: content()[:7000], offsets: "7000"},
		{name: "a damaged start in the cache", answers: answers{whole}, cached: damaged[:7000], offsets: "7000 0"},
		{name: "a damaged file in the cache", answers: answers{whole}, cached: damaged, offsets: "10000 0 0"},
		{name: "too much in the cache", answers: answers{whole}, cached: append(content(), 0), noHead: true, offsets: "10001 0 0"},
		{name: "wrong checksum", answers: answers{serve(damaged)}, offsets: "0", fails: "/tool: wrong checksum"},
		{name: "too long", answers: answers{serve(append(content(), 0))}, offsets: "0", fails: "longer than 10000 bytes"},
		{name: "absent", answers: answers{status(404)}, offsets: "0", fails: "/tool: the server answered 404 Not Found"},
		{name: "forbidden", answers: answers{status(403)}, offsets: "0", fails: "403"},
		{name: "never gets further", answers: answers{cut(noRange, 3000, false)}, offsets: "0 3000 3000 3000", fails: "tried 4 times", kept: 3000},
	} {
		t.Run(test.name, func(t *testing.T) {
			source := &release{answers: test.answers, noHead: test.noHead}
			server := httptest.NewServer(source)
			defer server.Close()
			client, cache := newClient(), newCache(t)
			file := locate(t, client, strings.Replace(server.URL, "//", "//ops:s3cret@", 1))
			if test.stalls {
				client.Patience = time.Second
			}
			path := cache.Path(file.Digest)
			must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, test.cached, 0o600)))

			var done, total int64
			err := cache.Fetch(t.Context(), []File{file, file}, func(d, t int64) { done, total = d, t })
			server.Close()
			if got := strings.Join(source.offsets, " "); got != test.offsets {
				t.Errorf("requests from %q, want %q", got, test.offsets)
			}
			got, _ := os.ReadFile(path)
			if test.fails != "" {
				if err == nil || !strings.Contains(err.Error(), test.fails) || strings.Contains(err.Error(), "s3cret") || len(got) != test.kept {
					t.Errorf("got %v and %d bytes, want %q and %d", err, len(got), test.fails, test.kept)
				}
				return
			}
			must(t, err)
			if !bytes.Equal(got, content()) || done != total || !test.noHead && total != size {
				t.Errorf("got %d bytes, counted as %d of %d", len(got), done, total)
			}
		})
	}
}

func TestCancellingKeepsWhatArrived(t *testing.T) {
	server := httptest.NewServer(&release{answers: []http.HandlerFunc{cut(whole, 3000, true)}})
	defer server.Close()
	file, cache := locate(t, newClient(), server.URL), newCache(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := cache.Fetch(ctx, []File{file}, func(int64, int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if got, err := os.ReadFile(cache.Path(file.Digest)); err != nil || len(got) == 0 || !bytes.HasPrefix(content(), got) {
		t.Errorf("kept %d bytes (%v)", len(got), err)
	}
}

func TestTheProxyVariablesAreHonoured(t *testing.T) {
	proxy := httptest.NewServer(&release{answers: []http.HandlerFunc{whole}})
	defer proxy.Close()
	for variable, value := range map[string]string{"HTTP_PROXY": proxy.URL, "http_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(variable, value)
	}
	client, transport := newClient(), NewTransport()
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != proxy.Listener.Addr().String() {
			return nil, fmt.Errorf("%s is not the proxy", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	client.Transport = transport
	must(t, newCache(t).Fetch(t.Context(), []File{locate(t, client, "http://mirror.invalid")}, nil))
}

func TestARedirectCannotDropTLS(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a plain request was sent") }))
	defer plain.Close()
	server := httptest.NewTLSServer(&release{answers: []http.HandlerFunc{http.RedirectHandler(plain.URL, http.StatusFound).ServeHTTP}})
	defer server.Close()
	refusal := errors.New("no plain HTTP")
	client := &Client{Transport: server.Client().Transport, CheckPlainHTTP: func(string) error { return refusal }}
	if err := newCache(t).Fetch(t.Context(), []File{locate(t, client, server.URL)}, nil); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
}

func TestLayersComeWithATokenAndSurviveFaults(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	var faulty atomic.Bool
	var seen sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !faulty.Load():
			store.ServeHTTP(w, r)
		case r.URL.Path == "/token":
			_, _ = io.WriteString(w, `{"token": "pass"}`)
		case r.Header.Get("Authorization") != "Bearer pass":
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			if _, again := seen.LoadOrStore(r.URL.Path, true); again {
				store.ServeHTTP(w, r)
			} else {
				cut(store.ServeHTTP, 100, false)(w, r)
			}
		}
	}))
	defer server.Close()
	ref, err := name.ParseReference(server.Listener.Addr().String() + "/tool:1")
	must(t, err)
	pushed, err := random.Image(size, 6)
	must(t, err)
	must(t, remote.Write(ref, pushed))
	faulty.Store(true)

	image, err := newClient().Image(t.Context(), ref, "amd64")
	must(t, err)
	cache := newCache(t)
	must(t, cache.Fetch(t.Context(), image.Layers, nil))
	layers, err := pushed.Layers()
	must(t, err)
	for _, layer := range layers {
		digest, err := layer.Digest()
		must(t, err)
		if got, err := os.ReadFile(cache.Path(digest)); err != nil || fmt.Sprintf("%x", sha256.Sum256(got)) != digest.Hex {
			t.Errorf("%s is not in the cache (%v)", digest, err)
		}
	}
}

func TestFindChecksum(t *testing.T) {
	sum, other := strings.Repeat("ab", 32), strings.Repeat("cd", 32)
	for text, want := range map[string]string{
		sum:                                      sum,
		"\uFEFF" + strings.ToUpper(sum) + "\r\n": sum,
		sum + " *dist/tool\n":                    sum,
		"Hash: SHA256\r\n\r\n" + other + "  tool.asc\r\n" + sum + "  tool\r\n": sum,
		other + "  other-tool\n": "",
		sum + "\n" + other:       "",
		sum + sum + "  tool":     "",
		"<html>Sign in</html>":   "",
		"":                       "",
	} {
		if got, ok := findChecksum(text, "tool"); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, ok)
		}
	}
}
