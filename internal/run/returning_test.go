package run

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
)

// impatient ends the run as soon as a wait is announced.
type impatient struct {
	Reporter
	cancel context.CancelFunc
}

func (i impatient) Step(string) { i.cancel() }

func TestOnlyMastersThatCanReturnAreWaitedFor(t *testing.T) {
	ca := caFiles(t, "")
	for masters, want := range map[string]bool{
		"restarted": true, "restarted restarted down": true, "restarted leaving": true,
		"restarted down": false, "restarted down down": false, "joining": false, "withdrawn": false,
	} {
		state, record := demo(), &records.Record{}
		for i, kind := range strings.Fields(masters) {
			member := master(strconv.Itoa(i), maps.Clone(ca))
			member.Facts.Files = map[string]facts.File{install.KubeletConfig: {}, apiManifest: {}}
			if kind == "withdrawn" {
				delete(member.Facts.Files, apiManifest)
			}
			if kind == "restarted" || kind == "withdrawn" {
				member.Facts.Contents[KubeletConf] = []byte("kubelet-client-current.pem")
			} else if kind != "joining" {
				member.Facts = nil
			}
			state.Members = append(state.Members, member)
			record.Nodes = append(record.Nodes, records.Node{Name: member.Name(), Roles: member.Host.Roles, Leaving: kind == "leaving"})
		}
		ctx, cancel := context.WithCancel(t.Context())
		_, err := state.AwaitMasters(ctx, NewTask(state, nil, impatient{cancel: cancel}, false), record, true)
		if cancel(); errors.Is(err, context.Canceled) != want {
			t.Errorf("with masters that are %s: got %v, want a wait: %t", masters, err, want)
		}
	}
}
