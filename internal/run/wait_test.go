package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

type silent struct{ Reporter }

func (silent) Step(string) {}
func (silent) Log(string)  {}

// ailingNode has logs, and an API server that may keep exiting.
type ailingNode struct {
	infradriver.Node
	crashes bool
	starts  int
}

func (n *ailingNode) Run(_ context.Context, cmd infradriver.Command) error {
	if words := strings.Fields(cmd.String()); words[0] == "read-logs" {
		fmt.Fprintln(cmd.Stdout, "logs of", words[2:])
	} else if n.crashes {
		n.starts++
		fmt.Fprintln(cmd.Stdout, "kube-apiserver", n.starts, 1, "pod")
	}
	return nil
}

func TestAWaitThatEndsBadlySaysWhy(t *testing.T) {
	for want, test := range map[string]struct{ crashes, interrupted bool }{
		"waiting for the API: context deadline exceeded after 6m0s\nlogs of [etcd]":   {},
		"waiting for the API: kube-apiserver keeps exiting\nlogs of [kube-apiserver]": {crashes: true},
		"interrupted": {interrupted: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			member := &Member{Machine: observe.NewMachine(&infradriver.Machine{Node: &ailingNode{crashes: test.crashes}}, snapshot.Listed)}
			err := NewTask(nil, member, silent{}, Doing, nil).Watch(ctx, "the API", []string{"etcd"}, func(ctx context.Context) error {
				if test.interrupted {
					cancel(errors.New("interrupted"))
				}
				return Poll(ctx, Briskly, func(context.Context) bool { return false })
			})
			if err == nil || err.Error() != want {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}
