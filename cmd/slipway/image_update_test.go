package main

import (
	"bytes"
	"compress/gzip"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/klauspost/compress/zstd"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/testdata/sample"
	"github.com/slipway/slipway/internal/operator/home"
)

func writeTree(t *testing.T, files map[string]string) {
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

// writeKeyPair makes NAME.key and NAME.pub as cosign does.
func writeKeyPair(t *testing.T, name, password string) {
	private, public, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), cryptoutils.StaticPasswordFunc([]byte(password)))
	check(t, err)
	writeTree(t, map[string]string{name + ".key": string(private), name + ".pub": string(public)})
}

// atAnotherSite gives the user an empty store.
func atAnotherSite(t *testing.T) sample.Store {
	t.Setenv("SLIPWAY_HOME", t.TempDir())
	return sample.StoreAt(t, home.Find("").Images())
}

func TestAChainOfSmallSignedUpdates(t *testing.T) {
	u := newUser(t)
	t.Chdir(u.dir)
	files := map[string]string{
		"app/Kubefile": "FROM scratch\nCOPY data data\n",
		"Clusterfile":  "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\nspec: {image: [own:1, app:1], hosts: [{roles: [master], ips: [192.0.2.1]}]}\n",
	}
	random := rand.NewChaCha8([32]byte{})
	for i, size := range []int{5 << 20, 3 << 20, 2 << 20, 100, 900 << 10, 60 << 10, 200 << 10, 100, 3 << 20} {
		content := make([]byte, size)
		_, _ = random.Read(content)
		files[fmt.Sprint("app/data/", i)] = string(content)
	}
	writeTree(t, files)
	writeKeyPair(t, "vendor", "")
	t.Setenv(passwordVariable, "")
	putBase(t, "own:1")
	var built image.Summary
	for version, changed := range []string{"3", "3", "7"} {
		writeTree(t, map[string]string{"app/data/" + changed: fmt.Sprint(version)})
		built = result[struct{ image.Summary }](u, 0, "image", "build", "-t", "app:1", "--platform", "amd64", "app").Summary
		args := []string{"image", "save", "-f", "Clusterfile", "--offline", "--sign", "vendor.key", "--to", fmt.Sprint(version, ".tar")}
		if version > 0 {
			args = append(args, "--since", fmt.Sprint(version-1, ".tar"))
		}
		if got := result[saved](u, 0, args...); (got.Size < 1e6) != (version > 0) {
			t.Errorf("version %d has %d bytes", version, got.Size)
		}
	}
	// An update of one image still builds on the others.
	u.run(0, "image", "save", "own:1", "--since", "2.tar", "--to", "base.tar")
	if got := result[saved](u, 0, "image", "save", "app:1", "--since", "base.tar"); got.Size > 1e5 {
		t.Errorf("the unchanged image has %d bytes", got.Size)
	}
	u.fails(2, "builds on", "image", "save", "app:1", "--since", "2.tar", "--to", "2.tar")
	u.fails(3, "--since Clusterfile", "image", "save", "app:1", "--since", "Clusterfile")

	site := atAnotherSite(t)
	u.fails(3, `first load "app:1" (sha256:`, "image", "load", "1.tar")
	u.run(0, "image", "load", "0.tar", "--verify", "vendor.pub")
	before := site.State(t)
	u.fails(3, `from "1.tar"`, "image", "load", "2.tar", "--verify", "vendor.pub")
	if site.State(t) != before {
		t.Error("the store has changed")
	}
	u.run(0, "image", "load", "1.tar", "--verify", "vendor.pub")
	u.run(0, "image", "sbom", "2.tar")
	if loaded := result[[]image.Summary](u, 0, "image", "load", "2.tar", "--verify", "vendor.pub"); loaded[0].Digest != built.Digest {
		t.Errorf("loaded %+v, and built %+v", loaded, built)
	}
}

func TestOnlyTheSignedBytesAreLoaded(t *testing.T) {
	u := userWithShop(t)
	writeKeyPair(t, "vendor", "secret")
	writeKeyPair(t, "other", "secret")
	save := []string{"image", "save", "example/shop:1.0", "--to", "signed.tar", "--sign"}
	t.Setenv(passwordVariable, "wrong")
	u.fails(2, "set COSIGN_PASSWORD", append(save, "vendor.key")...)
	u.fails(2, "give a private key", append(save, "vendor.pub")...)
	u.fails(2, "--sign", append(save, "")...)
	t.Setenv(passwordVariable, "secret")
	u.run(0, append(save, "vendor.key")...)
	u.run(0, "image", "save", "example/shop:1.0", "--to", "signed.tgz", "--sign", "vendor.key")
	u.run(0, "image", "save", "example/shop:1.0", "--to", "plain.tar")
	signed, err := os.ReadFile("signed.tar")
	check(t, err)

	site := atAnotherSite(t)
	u.fails(3, "no signature", "image", "load", "plain.tar", "--verify", "vendor.pub")
	u.fails(3, "another key", "image", "load", "signed.tar", "--verify", "other.pub")
	u.fails(2, "give a public key", "image", "load", "signed.tar", "--verify", "vendor.key")
	u.fails(2, "--verify", "image", "load", "plain.tar", "--verify", "")
	if _, err := os.Stat(site.Dir); err == nil {
		t.Error("the store was written to")
	}
	// This step reaches every header, content and padding.
	for at := len(signed) - 1; at >= 0; at -= 211 {
		changed := []byte(string(signed))
		changed[at] ^= 1
		u.stdin = string(changed)
		u.fails(3, "was not loaded", "image", "load", "-", "--verify", "vendor.pub")
	}
	u.stdin = string(signed) + "\x00"
	u.fails(3, "no signature", "image", "load", "-", "--verify", "vendor.pub")
	// The inner stream ends cleanly where the outer one is cut short.
	plain, err := os.ReadFile("plain.tar")
	check(t, err)
	inner, err := zstd.NewWriter(nil)
	check(t, err)
	var nested bytes.Buffer
	outer := gzip.NewWriter(&nested)
	_, err = outer.Write(inner.EncodeAll(plain, nil))
	check(t, errors.Join(err, outer.Close()))
	u.stdin = nested.String()[:nested.Len()-8]
	u.fails(3, "no signature", "image", "load", "-", "--verify", "vendor.pub")
	if blobs, _ := filepath.Glob(filepath.Join(site.Dir, "blobs", "*", "*")); len(blobs) > 0 {
		t.Errorf("stored %v", blobs)
	}
	u.stdin = string(signed)
	u.run(0, "image", "load", "-", "--verify", "vendor.pub")
	u.run(0, "image", "load", "signed.tgz", "--verify", "vendor.pub")
	u.run(0, "image", "load", "signed.tar")
}

func TestSBOMOfAnImageAndOfItsArchive(t *testing.T) {
	u := userWithShop(t)
	u.run(0, "image", "save", "example/shop:1.0", "--platform", "amd64", "--to", "web.tar")
	web, err := os.ReadFile("web.tar")
	check(t, err)
	const program, chart = "\x7fELF", "apiVersion: v2\nname: db\nversion: 1.2.3\n"
	writeTree(t, map[string]string{
		"app/Kubefile": "FROM scratch\nLABEL slipway.version.tool=v4\nCOPY bin bin\nCOPY charts charts\n",
		"app/bin/tool": program, "app/bin/notes": "text", "app/charts/db/Chart.yaml": chart,
		"app/images/skopeo/web.tar": string(web), "app/images/skopeo/tar.txt": "oci-archive:web.tar@r.example/web:7",
	})
	built := result[struct{ Images []struct{ Digest string } }](u, 0, "image", "build", "-t", "app:1", "--platform", "amd64", "app")
	ofImage, _ := u.run(0, "image", "sbom", "app:1")
	var document cdx.BOM
	check(t, json.Unmarshal([]byte(ofImage), &document))
	var got []string
	for _, c := range *document.Components {
		got = append(got, c.Name+" "+c.Version+" sha256:"+(*c.Hashes)[0].Value)
	}
	want := fmt.Sprintf("tool v4 sha256:%x\ndb 1.2.3 sha256:%x\nr.example/web 7 %s", sha256.Sum256([]byte(program)),
		sha256.Sum256(fmt.Appendf(nil, "%x  Chart.yaml\n", sha256.Sum256([]byte(chart)))), built.Images[0].Digest)
	if strings.Join(got, "\n") != want || document.Metadata.Component.Name != "app" {
		t.Errorf("want\n%s\nin %s", want, ofImage)
	}

	u.run(0, "image", "save", "app:1")
	atAnotherSite(t)
	if ofArchive, _ := u.run(0, "image", "sbom", "app-1.tar"); ofArchive != ofImage {
		t.Errorf("got %s", ofArchive)
	}
	u.fails(3, "neither a file nor in the store", "image", "sbom", "app:1")
}
