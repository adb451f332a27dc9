// Package reach proves, before anything is installed, that nodes can connect to each other.
package reach

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed probe.sh
var script string

const (
	// atOnce bounds the nodes that begin a stage together, so that no master is called by all at one moment.
	atOnce = 128
	// patience is less than the two minutes for which a listener lasts.
	patience = 110 * time.Second
)

// ErrUnable is the Err of a node that lacks the programs for the test.
var ErrUnable = errors.New("it lacks bash or systemd-socket-activate")

// Node is one side of the test.
type Node struct {
	Node    infradriver.Node
	Address netip.Addr
	// Taken has the ports on which something listens already. The others get a listener for the
	// length of the test, which answers with a word of its own so that no other machine passes for it.
	Taken []uint16
	// Err says, after the test, why the node could not take part.
	Err error

	word  string
	input io.WriteCloser
	lines *bufio.Scanner
}

// Path is a connection that must be possible.
type Path struct {
	From, To *Node
	Port     uint16
	// Failure says, after the test, why it is not.
	Failure string
}

func (p *Path) place() netip.AddrPort { return netip.AddrPortFrom(p.To.Address, p.Port) }

// Test tries every path, and returns once its listeners are gone.
func Test(ctx context.Context, paths []*Path) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	listens, calls := map[*Node][]string{}, map[*Node][]*Path{}
	for _, path := range paths {
		calls[path.From] = append(calls[path.From], path)
		// Every node goes through both stages, or its command would wait to be heard until patience ends.
		calls[path.To] = append(calls[path.To], nil...)
		if place := path.place().String(); !slices.Contains(path.To.Taken, path.Port) && !slices.Contains(listens[path.To], place) {
			listens[path.To] = append(listens[path.To], place)
		}
	}
	var commands sync.WaitGroup
	var stage errgroup.Group
	stage.SetLimit(atOnce)
	for node := range calls {
		stage.Go(func() error { node.listen(ctx, listens[node], &commands); return nil })
	}
	_ = stage.Wait() // each node and each path has its own failure
	// The masters have the most to do, and so go first.
	for _, node := range slices.SortedFunc(maps.Keys(calls), func(a, b *Node) int { return len(calls[b]) - len(calls[a]) }) {
		if node.Err == nil {
			stage.Go(func() error { node.connect(calls[node]); return nil })
		}
	}
	_ = stage.Wait()
	for node := range calls {
		_ = node.input.Close() // a pipe's Close cannot fail
	}
	commands.Wait()
}

func (n *Node) listen(ctx context.Context, places []string, commands *sync.WaitGroup) {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	n.word, n.input, n.lines = rand.Text(), input, bufio.NewScanner(output)
	commands.Go(func() {
		cmd := infradriver.Script("probe-network", script, append([]string{n.word}, places...)...)
		cmd.Stdin, cmd.Stdout = stdin, stdout
		stdout.CloseWithError(n.Node.Run(ctx, cmd))
		_ = stdin.Close()
	})
	if n.lines.Scan(); n.lines.Text() != "listening" {
		n.Err = cmp.Or(n.lines.Err(), ErrUnable)
		_ = output.Close()
	}
}

func (n *Node) connect(paths []*Path) {
	own := map[string]*Path{}
	var request strings.Builder
	for _, path := range paths {
		if path.To.Err != nil {
			continue
		}
		word := path.To.word
		if slices.Contains(path.To.Taken, path.Port) {
			word = "-"
		}
		place := fmt.Sprint(path.To.Address, " ", path.Port)
		own[place] = path
		fmt.Fprintln(&request, place, word)
	}
	go func() { _, _ = io.WriteString(n.input, request.String()+"\n") }() // a failure ends the answers early
	for n.lines.Scan() {
		if n.lines.Text() == "done" {
			return
		}
		if fields := strings.SplitN(n.lines.Text(), " ", 4); len(fields) == 4 && own[fields[1]+" "+fields[2]] != nil {
			own[fields[1]+" "+fields[2]].Failure = strings.ToLower(fields[3])
		}
	}
	for _, path := range own {
		path.Failure = fmt.Sprint("the test ended early: ", cmp.Or(n.lines.Err(), io.ErrUnexpectedEOF))
	}
}
