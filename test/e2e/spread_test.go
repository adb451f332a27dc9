//go:build e2e && full

package e2e

import (
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestHostsPassFilesOn(t *testing.T) {
	takeTurn(t)
	hosts := startHosts(t, 4)
	file, err := clusterfile.FromFlags("spread", nil, hosts[0], strings.Join(hosts[1:], ","))
	if err != nil {
		t.Fatal(err)
	}
	file.OverrideSSH("", os.Getenv("LAB_SSH_KEY"), 0)
	driver := infradriver.New(file, infradriver.Options{KnownHosts: t.TempDir() + "/known_hosts"})
	defer driver.Close()
	machines, err := driver.Open(t.Context(), file.Hosts())
	if err != nil {
		t.Fatal(err)
	}
	on := func(host int, line string) string {
		return shell{}.must(t, "docker", "exec", hostContainer(hosts[host]), "sh", "-c", line)
	}

	var uploads atomic.Int32
	random := rand.NewChaCha8([32]byte{})
	newBlob := func() spread.Blob {
		content := make([]byte, 3<<20)
		_, _ = random.Read(content)
		blob := spread.Blob{File: infradriver.NewFile("", 0o644, content)}
		open := blob.Open
		blob.Open = func() (io.ReadCloser, error) {
			uploads.Add(1)
			return open()
		}
		return blob
	}
	var swarm spread.Swarm
	// deliver returns how many files the operator sent.
	deliver := func(t *testing.T, blobs []spread.Blob, to ...int) int32 {
		var delivering sync.WaitGroup
		for _, i := range to {
			delivering.Go(func() {
				address := hosts[i]
				if i == 1 {
					address = hostIPv6(address)
				}
				peer := &spread.Peer{Node: machines[i].Node, Listen: netip.AddrPortFrom(netip.MustParseAddr(address), 10250), Log: func(text string) { t.Log(text) }}
				delivery := swarm.Deliver(t.Context(), peer, blobs)
				defer delivery.Close()
				for _, blob := range blobs {
					if err := delivery.Await(blob.File); err != nil {
						t.Error(err)
					}
				}
			})
		}
		delivering.Wait()
		for _, i := range to {
			for _, blob := range blobs {
				wantWords(t, on(i, "sha256sum <"+spread.Path(blob.File)), blob.SHA256)
			}
			wantEqual(t, "the mode of the folder above", on(i, "stat -c %a "+path.Dir(spread.Dir)), "755")
			wantEqual(t, "what is left", on(i, "ss -Hltn src :10250; ls "+spread.Dir+" | grep partial || true"), "")
		}
		return uploads.Swap(0)
	}

	t.Run("the operator sends each once", func(t *testing.T) {
		wantEqual(t, "uploads", deliver(t, []spread.Blob{newBlob(), newBlob(), newBlob(), newBlob(), newBlob()}, 0, 1, 2, 3), 5)
	})
	t.Run("a copy that has been altered is not kept", func(t *testing.T) {
		blobs := []spread.Blob{newBlob()}
		deliver(t, blobs, 0)
		on(0, "printf altered | dd conv=notrunc of="+spread.Path(blobs[0].File))
		wantEqual(t, "uploads", deliver(t, blobs, 2), 1)
	})
	t.Run("a host that the others cannot reach gets its files from the operator", func(t *testing.T) {
		blobs := []spread.Blob{newBlob()}
		deliver(t, blobs, 0)
		on(0, "ip route add unreachable "+hosts[3])
		wantEqual(t, "uploads", deliver(t, blobs, 3), 1)
	})
}
