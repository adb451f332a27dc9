// Package volumecopy reads the volumes of the default class off a node as they are at one instant, and puts them back.
package volumecopy

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

var (
	//go:embed copy.sh
	copyScript string
	//go:embed restore.sh
	restoreScript string
)

// heartbeat tells a node that its copy is still wanted. After six silent ones it resumes the pods.
const heartbeat = 5 * time.Second

// Disk is a node's folder of volumes.
type Disk struct {
	Node infradriver.Node
	Dir  string
}

// On returns the node's own.
func On(node infradriver.Node) Disk { return Disk{node, install.VolumesDir} }

// Set is the volumes that pods share, directly or through other volumes.
type Set struct {
	Folders []string
	Bytes   int64
	pods    []string
}

// Sets lists all volumes that are on the disk.
func (d Disk) Sets(ctx context.Context) ([]Set, error) {
	output, err := command.Output(ctx, d.Node, infradriver.Script("copy-volumes", copyScript, "list", d.Dir))
	if err != nil {
		return nil, fmt.Errorf("list the volumes: %w", err)
	}
	var sets []Set
	for fields := strings.Split(output, "\x00"); len(fields) > 3; fields = fields[3:] {
		kib, _ := strconv.ParseInt(fields[1], 10, 64) // only an estimate
		sets = join(sets, Set{Folders: []string{fields[0]}, Bytes: kib << 10, pods: strings.Fields(fields[2])})
	}
	return sets, nil
}

// join adds a set, and makes one of it and those with which it shares a pod.
func join(sets []Set, next Set) []Set {
	sets = slices.DeleteFunc(sets, func(other Set) bool {
		if !slices.ContainsFunc(other.pods, func(pod string) bool { return slices.Contains(next.pods, pod) }) {
			return false
		}
		next = Set{slices.Concat(other.Folders, next.Folders), other.Bytes + next.Bytes, slices.Concat(other.pods, next.pods)}
		return true
	})
	return append(sets, next)
}

// Copy writes the folders as one stream. Their pods are paused only for what they write during the rest of the copy.
func (d Disk) Copy(ctx context.Context, folders []string, w io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	beats, feed := io.Pipe()
	defer feed.Close()
	go wait.UntilWithContext(ctx, func(context.Context) {
		_, _ = feed.Write([]byte(".")) // it fails only once the command is over
	}, heartbeat)
	cmd := infradriver.Script("copy-volumes", copyScript, append([]string{"copy", d.Dir}, folders...)...)
	cmd.Stdin, cmd.Stdout = beats, w
	return d.Node.Run(ctx, cmd)
}

// Prepare comes before the first Unpack, and removes what has been unpacked and not placed.
func (d Disk) Prepare(ctx context.Context) (room facts.Disk, _ error) {
	output, err := command.Output(ctx, d.Node, d.restore("prepare"))
	if err == nil {
		_, err = fmt.Sscan(output, &room.Size, &room.Free)
	}
	return room, err
}

// Unpack reads a stream from Copy, and leaves the volumes that are there as they are.
func (d Disk) Unpack(ctx context.Context, folders []string, stream io.Reader) error {
	cmd := d.restore("unpack", folders...)
	cmd.Stdin = stream
	return d.Node.Run(ctx, cmd)
}

// Place moves all that has been unpacked into place. No pod may run. It returns where it has put the data that was there.
func (d Disk) Place(ctx context.Context, now time.Time) (aside []string, _ error) {
	output, err := command.Output(ctx, d.Node, d.restore("place", ".before-restore-"+now.UTC().Format("20060102T150405Z")))
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

func (d Disk) restore(verb string, args ...string) infradriver.Command {
	return infradriver.Script("restore-volumes", restoreScript, append([]string{verb, d.Dir}, args...)...)
}
