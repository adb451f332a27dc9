package etcd

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed found.sh
var foundScript string

const peerPort = 2380

// Founder is the first member of a cluster, as its manifest will describe it.
type Founder struct {
	Name    string
	Address netip.Addr
	Image   string
	// WALDir is empty if the log is in its usual place.
	DataDir, WALDir string
}

// Founding is the data of a new cluster, which is not in its place yet.
//
// A manifest that lets etcd found a cluster would let it do so again whenever it has lost its data.
// So the data is made once, by an etcd that kubelet does not know of.
type Founding struct {
	// Empty says that data was made, and that it holds nothing.
	Empty                 bool
	dataDir, wal, attempt string
}

// Prepare makes the data on a node that has none, and does nothing on one that has. database, unless
// it is empty, is the path on the node of a file from [Unbind], which the cluster starts with.
func (f Founder) Prepare(ctx context.Context, node infradriver.Node, database string) (Founding, error) {
	return f.runOnce(ctx, node, "prepare", []string{database}, FoundingFlags())
}

func (f Founder) runOnce(ctx context.Context, node infradriver.Node, verb string, args, flags []string) (Founding, error) {
	wal, err := f.relativeWAL()
	if err != nil {
		return Founding{}, err
	}
	founding := Founding{dataDir: path.Clean(f.DataDir), wal: wal, attempt: rand.Text()}
	peer := peerURL(f.Address)
	made, err := command.Output(ctx, node, founding.command(verb, slices.Concat(args, []string{
		f.Image, "etcd", "--name=" + f.Name, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=" + f.Name + "=" + peer,
		"--listen-peer-urls=http://127.0.0.1:2380", "--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379",
		// A member that is alone need not wait for others' votes.
		"--heartbeat-interval=2", "--election-timeout=10",
	}, flags)...))
	founding.Empty = strings.TrimSpace(made) == "empty"
	return founding, err
}

// Place moves the data into etcd's folder, unless that has some. From then on, the member's name and
// address are fixed.
func (f Founding) Place(ctx context.Context, node infradriver.Node) error {
	return node.Run(ctx, f.command("place"))
}

func (f Founding) command(verb string, args ...string) infradriver.Command {
	return infradriver.Script("found-etcd", foundScript, append([]string{verb, f.dataDir, f.wal, f.attempt}, args...)...)
}

// Paths are all that a member of an earlier cluster may have left in the way of a new one.
func (f Founder) Paths() []string {
	paths := []string{path.Join(f.DataDir, ".founded"), path.Join(f.DataDir, "member")}
	if wal, err := f.relativeWAL(); err == nil && f.WALDir != "" {
		paths = append(paths, path.Join(f.DataDir, wal))
	}
	return paths
}

// Check returns the error with which Prepare would refuse the folders.
func (f Founder) Check() error {
	_, err := f.relativeWAL()
	return err
}

func (f Founder) relativeWAL() (string, error) {
	wal, inside := strings.CutPrefix(path.Clean(cmp.Or(f.WALDir, f.DataDir+"/member/wal")), path.Clean(f.DataDir)+"/")
	if !inside {
		return "", fmt.Errorf("etcd's wal-dir %s would be lost with its container, which has only %s of the master: choose a folder in that", f.WALDir, f.DataDir)
	}
	return wal, nil
}

func peerURL(address netip.Addr) string {
	return "https://" + netip.AddrPortFrom(address.Unmap(), peerPort).String()
}
