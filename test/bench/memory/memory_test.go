//go:build e2e

// Package memory measures how much memory the slipway command takes. It runs in the lab: make bench-memory.
package memory

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway/slipway/test/internal/testregistry"
)

const (
	halfSize  = 1 << 30
	targetMiB = 200
)

// BenchmarkLargeImage takes an image of 2 GiB from its sources to a cluster. Half of it is a plain
// file and half an embedded container image, and neither compresses.
func BenchmarkLargeImage(b *testing.B) {
	dir := b.TempDir()
	registry := testregistry.Start(b, testregistry.Options{})
	pushLargeImage(b, registry, filepath.Join(dir, "layer.tar"))
	source, archive, file := filepath.Join(dir, "source"), filepath.Join(dir, "large.tar"), filepath.Join(dir, "Clusterfile")
	create(b, filepath.Join(source, "data"), func(w io.Writer) error { return noise(w, 1) })
	for path, text := range map[string]string{
		filepath.Join(source, "Kubefile"):         fmt.Sprintf("FROM scratch\nCOPY . .\nCMD test $(stat -c %%s data) = %d\n", halfSize),
		filepath.Join(source, "images/shim/list"): registry.Host + "/large:1\n",
		file: "{apiVersion: slipway/v1, kind: Cluster, metadata: {name: bench-memory}, " +
			"spec: {image: [kubernetes:v1.34.3, bench/large:1], hosts: [{roles: [master], container: {}}]}}\n",
	} {
		create(b, path, func(w io.Writer) error { _, err := io.WriteString(w, text); return err })
	}
	b.Setenv("KUBECONFIG", filepath.Join(dir, "kubeconfig"))

	for b.Loop() {
		laptop, site := os.Getenv("SLIPWAY_HOME"), b.TempDir()
		worst := 0.0
		measure := func(name, home string, args ...string) {
			peak := slipway(b, home, args...)
			b.ReportMetric(peak, name+"-MiB")
			worst = max(worst, peak)
		}
		measure("build", laptop, "image", "build", "--tag", "bench/large:1", source)
		b.Cleanup(func() { slipway(b, laptop, "image", "rm", "bench/large:1") })
		measure("save", laptop, "image", "save", "-f", file, "--to", archive)
		measure("load", site, "image", "load", archive)
		b.Cleanup(func() { slipway(b, site, "reset", "--yes", "-f", file) })
		measure("apply", site, "apply", "--offline", "-f", file)
		b.ReportMetric(worst/targetMiB, "of-target")
	}
}

// slipway runs a command, and returns its peak resident memory in MiB.
func slipway(b *testing.B, home string, args ...string) float64 {
	cmd := exec.Command("slipway", args...) //nolint:noctx // it also runs in clean-ups, after the context has ended
	cmd.Env = append(os.Environ(), "SLIPWAY_HOME="+home)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%s", args, err, output)
	}
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

func pushLargeImage(b *testing.B, registry *testregistry.Registry, scratch string) {
	create(b, scratch, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		return errors.Join(archive.WriteHeader(&tar.Header{Name: "noise", Mode: 0o644, Size: halfSize}), noise(archive, 2), archive.Close())
	})
	layer, err := tarball.LayerFromFile(scratch, tarball.WithCompressionLevel(0))
	if err != nil {
		b.Fatal(err)
	}
	image, err := mutate.AppendLayers(testregistry.Busybox(b, runtime.GOARCH), layer)
	if err != nil {
		b.Fatal(err)
	}
	registry.Push(b, "large:1", image)
}

func noise(w io.Writer, seed byte) error {
	_, err := io.CopyN(w, rand.NewChaCha8([32]byte{seed}), halfSize)
	return err
}

func create(b *testing.B, path string, fill func(io.Writer) error) {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	file, createErr := os.Create(path)
	if err = errors.Join(err, createErr); err == nil {
		err = errors.Join(fill(file), file.Close())
	}
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkLargeVolume backs up a volume of 2 GiB that does not compress, and restores it, without and with a passphrase.
func BenchmarkLargeVolume(b *testing.B) {
	const cluster, volume = "bench-volume", "/var/lib/slipway/volumes/large"
	dir, home := b.TempDir(), os.Getenv("SLIPWAY_HOME")
	passphrase := filepath.Join(dir, "passphrase")
	create(b, passphrase, func(w io.Writer) error { _, err := io.WriteString(w, "sesame"); return err })
	b.Setenv("KUBECONFIG", filepath.Join(dir, "kubeconfig"))
	b.Cleanup(func() { slipway(b, home, "reset", "--yes", "--cluster", cluster) })
	slipway(b, home, "apply", "--cluster", cluster, "--masters", "1", "--image", "kubernetes:v1.34.3")
	inVolume := func(line string) {
		slipway(b, home, "exec", "--cluster", cluster, "--", "sh", "-ec", "mkdir -p "+volume+"; cd "+volume+"; "+line)
	}
	inVolume(fmt.Sprintf("head -c %d /dev/urandom >data; cksum data >sum; sleep 3", 2*halfSize))
	for b.Loop() {
		worst := 0.0
		for name, flags := range map[string][]string{"plain": nil, "passphrase": {"--passphrase-file", passphrase}} {
			backup := filepath.Join(dir, name+".backup")
			saving := slipway(b, home, append([]string{"backup", "--cluster", cluster, "--to", backup}, flags...)...)
			inVolume("rm data sum")
			restoring := slipway(b, home, append([]string{"restore", backup, "--yes"}, flags...)...)
			inVolume("cksum data | cmp sum")
			b.ReportMetric(saving, name+"-backup-MiB")
			b.ReportMetric(restoring, name+"-restore-MiB")
			worst = max(worst, saving, restoring)
		}
		b.ReportMetric(worst/targetMiB, "of-target")
	}
}
