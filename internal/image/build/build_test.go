package build

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

const scratch = "FROM scratch\n"

func copyContext(body string) files {
	return files{
		"Kubefile": scratch + body, "a.txt": "a", "b.txt": "b", "d/x": "x", "d/e/y": "y", "arch/amd64": "64", "links/file": "-> ../a.txt", "links/dir": "-> ../d/e",
		".dockerignore": "\ufeffsecret\r\n**/*.log\r\nold\r\n!old/keep\r\nbad", "secret": "s", "d/z.log": "z", "old/keep": "k", "old/drop": "d", "old/link": "-> nowhere",
		"bad": "-> nowhere", "peek/secret": "-> ../secret",
	}
}

func TestCopy(t *testing.T) {
	f := newFixture(t)
	for body, want := range map[string]string{
		"":                               "",
		"COPY a.txt b":                   "b=a",
		"COPY a.txt b/":                  "b/a.txt=a",
		"COPY /a.txt .":                  "a.txt=a",
		"COPY a.txt ../../b":             "b=a",
		"COPY d t":                       "t/e/y=y t/x=x",
		"COPY ./d/ /":                    "e/y=y x=x",
		"COPY d t\nCOPY a.txt t":         "t/a.txt=a t/e/y=y t/x=x",
		"COPY a.txt t\nCOPY b.txt t":     "t=b",
		"COPY *.txt t/":                  "t/a.txt=a t/b.txt=b",
		"COPY b* t/":                     "t/b.txt=b",
		"COPY d/* t/":                    "t/x=x t/y=y",
		"COPY arch/$TARGETARCH t":        "t=64",
		"COPY links t":                   "t/dir/y=y t/file=a",
		"COPY links/dir/y links/file t/": "t/file=a t/y=y",
		"COPY old peek t/":               "t/keep=k",
		"COPY registry registry":         "",
		"COPY --chmod=700 a.txt t":       "t=a(700)",
		"COPY . .\nCOPY b.txt Kubefile\nCOPY b.txt .dockerignore": ".dockerignore=b Kubefile=b a.txt=a arch/amd64=64 b.txt=b d/e/y=y d/x=x links/dir/y=y links/file=a old/keep=k",
	} {
		f.build("a", copyContext(body))
		var got []string
		for _, file := range f.payload("a", "amd64").Files {
			content, err := file.ReadAll(100)
			must(t, err)
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s=%s(%o)", file.Path, content, file.Mode), "(644)"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s:\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestBadInputIsRefusedAndStoresNothing(t *testing.T) {
	f := newFixture(t)
	outside := files{"private": "p"}.write(t)
	for _, c := range []struct {
		body string
		more files
		want string
	}{
		{"COPY absent .", nil, "Kubefile:2: COPY: absent is not in the context"},
		{"COPY *.none .", nil, "not in the context"},
		{"COPY secret .", nil, "left out by .dockerignore"},
		{"COPY peek/secret .", nil, "left out by .dockerignore"},
		{"COPY d/../../private .", nil, "outside the context"},
		{"COPY d .", files{"d/out": "-> " + outside}, "d/out leads outside the context"},
		{"COPY out/private .", files{"out": "-> ../" + filepath.Base(outside)}, "leads outside the context"},
		{"", files{"charts": "-> " + outside}, "charts leads outside the context"},
		{"COPY d .", files{"d/loop": "-> ."}, "a folder that holds it"},
		{"COPY d .", files{"d/gone": "-> nowhere"}, "d/gone cannot be followed"},
		{"COPY d .", files{"d/.wh.x": ""}, "may start with .wh."},
		{"COPY *.txt t", nil, "write t/"},
		{"COPY a.txt t\nCOPY d t", nil, "t is a file in the image"},
		{"COPY d x\nCOPY d .", nil, "x is a folder in the image"},
		{"LABEL slipway.type=plugin", nil, `the type "plugin" is unknown`},
		{"LABEL sealos.io.type=rootfs", nil, "must be built FROM a base"},
		{"LABEL sealos.io.type=patch slipway.type=application", nil, "two types"},
		{"LABEL slipway.format=2", nil, "Slipway's to set"},
		{"", files{"images/skopeo/tar.txt": "a.tar"}, "images/skopeo/tar.txt:1: write docker-archive:"},
		{"", files{"images/skopeo/tar.txt": "oci-archive:../../../a.tar@a:1"}, "outside the context"},
		{"", files{"manifests/a.yaml": "a: ["}, "manifests/a.yaml"},
	} {
		context := copyContext(c.body)
		maps.Copy(context, c.more)
		_, err := f.try("a", context.write(t))
		if wantError(t, err, c.want); !errors.As(err, new(InputError)) {
			t.Errorf("%v is no InputError", err)
		}
	}
	_, err := f.try("a", t.TempDir())
	wantError(t, err, "none of Kubefile, Sealfile")
	_, err = f.try("a", copyContext("").write(t), "s390x")
	wantError(t, err, "s390x")
	_, err = f.try("a", files{"Sealfile": "FROM kubernetes:v1.34.3"}.write(t))
	wantError(t, err, "slipway image base v1.34.3")

	stored, err := f.store.List()
	must(t, err)
	wantEqual(t, len(stored), 0)
}

func TestTheDigestDependsOnContentAlone(t *testing.T) {
	f := newFixture(t)
	f.push("web:1", f.index("amd64", "arm64"))
	context := copyContext("COPY . .\nLABEL a=1 b=2 c=3\nENV A=1 B=2")
	context["images/shim/list"] = "web:1"
	first := f.build("a", context, "amd64", "arm64")

	dir := context.write(t)
	must(t, os.Chmod(filepath.Join(dir, "a.txt"), 0o600))
	must(t, os.Chmod(filepath.Join(dir, "d"), 0o700))
	must(t, os.Chtimes(filepath.Join(dir, "b.txt"), time.Unix(1e9, 0), time.Unix(1e9, 0)))
	var err error
	f.store, err = image.Open(t.TempDir())
	must(t, err)
	f.options.CacheDir = t.TempDir()
	second, err := f.try("other:2", dir, "arm64", "amd64")
	must(t, err)
	wantEqual(t, second.Digest, first.Digest)

	must(t, os.Chmod(filepath.Join(dir, "a.txt"), 0o700))
	third, err := f.try("a", dir, "amd64", "arm64")
	must(t, err)
	if file, _ := f.payload("a", "arm64").File("a.txt"); third.Digest == first.Digest || file.Mode != 0o755 {
		t.Errorf("a program has mode %o, in the image %s", file.Mode, third.Digest)
	}
}

func TestTypesAndInheritance(t *testing.T) {
	f := newFixture(t)
	f.build("parent", files{"Dockerfile": scratch + "LABEL sealos.io.type=patch a=1\nENV A=1\nCOPY f d/\nCMD one", "f": "f"})
	wantEqual(t, f.build("child", files{"Kubefile": "FROM parent\nENV B=$A\nCOPY g d", "g": "g"}).Type, image.TypePatch)
	child := f.payload("child", "amd64")
	wantEqual(t, child.Labels, map[string]string{"sealos.io.type": "patch", "a": "1", image.LabelType: "patch", image.LabelFormat: "1"})
	wantEqual(t, append(child.Env, child.Cmd...), []string{"A=1", "B=1", "one"})
	wantEqual(t, len(child.Under("d")), 2)

	writer, err := f.store.NewWriter()
	must(t, err)
	_, err = writer.Commit("base", "amd64", v1.Config{Labels: map[string]string{image.LabelType: "rootfs", image.LabelFormat: "1"}}, nil)
	must(t, errors.Join(err, writer.Close()))
	wantEqual(t, f.build("ours", files{"Kubefile": "FROM base\nCOPY Kubefile etc/"}).Type, image.TypeBase)
	_, err = f.try("a", files{"Kubefile": "FROM base\nLABEL sealos.io.type=patch"}.write(t))
	wantError(t, err, "FROM a base is a base")
	_, err = f.try("a", files{"Kubefile": "FROM base"}.write(t), "arm64")
	wantError(t, err, "FROM base", "not arm64")
}

func TestFromPullsOnlyWhatTheStoreLacks(t *testing.T) {
	f := newFixture(t)
	digest := f.push("parent:1", f.index("amd64", "arm64"))
	context := files{"Kubefile": "FROM parent:1@" + digest}
	first := f.build("a", context)
	wantEqual(t, len(f.payload("a", "amd64").Files), 1)

	f.push("parent:1", f.index("amd64"))
	f.blobReads.Store(0)
	wantEqual(t, f.build("a", context).Digest, first.Digest)
	wantEqual(t, f.build("a", files{"Kubefile": "FROM parent:1"}).Digest, first.Digest)
	wantEqual(t, f.blobReads.Load(), 0)

	_, err := f.try("a", files{"Kubefile": "FROM parent:1@sha256:" + strings.Repeat("0", 64)}.write(t))
	wantError(t, err, "the store has parent:1 with the digest "+digest)
}
