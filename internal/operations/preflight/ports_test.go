package preflight

import (
	"slices"
	"testing"
)

func TestAProbeTakesNoPortThatANodesProgramMayWant(t *testing.T) {
	const kubelet, api, etcd, registry = 10250, 6443, 2380, 5000
	worker := peer{ports: []uint16{kubelet}}
	master := peer{master: true, ports: []uint16{kubelet, api, etcd}, registry: registry}
	running := master
	running.started, running.registryInstalled, running.listening = true, true, []uint16{kubelet, api, etcd, registry}
	leader, restarting, restored, bareRestored, opened, container := running, running, running, master, master, master
	leader.leader, restarting.listening, restored.restored = true, []uint16{kubelet}, true
	bareRestored.restored, opened.opened, container.disposable = true, true, true
	for name, test := range map[string]struct {
		from, to peer
		want     []uint16
	}{
		"new masters":                  {master, master, []uint16{kubelet, api, etcd, registry}},
		"a new worker to a master":     {worker, running, []uint16{api, registry}},
		"the leader to a new worker":   {leader, worker, []uint16{kubelet}},
		"another master to it":         {running, worker, nil},
		"nodes that have joined":       {leader, running, nil},
		"to a master that restarts":    {master, restarting, []uint16{kubelet}},
		"to a master that is restored": {master, restored, nil},
		"to a bare host in a restore":  {restored, bareRestored, []uint16{kubelet, api, etcd, registry}},
		"to a firewall that will open": {master, opened, nil},
		"containers":                   {container, container, nil},
		"a host to a container":        {worker, container, []uint16{api, registry}},
	} {
		if got := portsToProbe(test.from, test.to); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
