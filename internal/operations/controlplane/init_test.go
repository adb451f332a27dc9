package controlplane

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestOnlyAPlainClusterIsConfiguredBySeveralKubeadms(t *testing.T) {
	const hosts = "hosts: [{roles: [master], ips: [192.0.2.1]}]"
	for name, test := range map[string]struct {
		spec, documents string
		several         bool
	}{
		"plain":         {spec: hosts, several: true},
		"no DNS":        {spec: hosts, documents: fake.Kubeadm("ClusterConfiguration", "dns: {disabled: true}")},
		"no kube-proxy": {spec: hosts, documents: fake.Kubeadm("ClusterConfiguration", "proxy: {disabled: true}")},
		"a balancer":    {spec: hosts + ", api: {endpoint: 'api.example.test:6443'}"},
	} {
		call := configuration(fake.New(t).Bare(test.spec, test.documents).Run().State)
		for _, phase := range []string{"addon", "upload-config"} {
			if slices.Contains(call.beside, phase) != test.several || slices.Contains(call.skipPhases, phase) != test.several {
				t.Errorf("%s: %s is misplaced in %+v", name, phase, call)
			}
		}
	}
}

func TestIssuingCanBeCutOffAnywhereAndKeepsAWrittenCA(t *testing.T) {
	c := fake.New(t).Bare(fake.TwoNodes, "")
	made := c.MustPlan()
	// rerun is a new run, which knows only what the disk has.
	rerun := func(disk map[string][]byte, cutAfter *int) *run.Task {
		c.Leader.Facts.Contents = maps.Clone(disk)
		r := c.Adopt(made)
		*fake.NodeOf(r.Leader) = fake.Node{Disk: disk, CutAfter: cutAfter}
		if disk[snapshot.CACertPath] != nil {
			var err error
			r.Authority, err = r.Kubeadm.LoadAuthority(r.Leader.PKI())
			fake.Must(t, errors.Join(err, r.Leader.Connect(r.Authority)))
		}
		return r.Task(r.Leader)
	}
	for files, finished := 0, false; !finished; files++ {
		disk := map[string][]byte{}
		finished = IssueCertificates(t.Context(), rerun(disk, new(files))) == nil
		ca := disk[snapshot.CACertPath]
		fake.Must(t, IssueCertificates(t.Context(), rerun(disk, nil)))
		if left, err := CertificatesLeft(t.Context(), rerun(disk, nil)); left || err != nil {
			t.Fatalf("cut off after %d files: left %t, %v", files, left, err)
		}
		if ca != nil && !bytes.Equal(ca, disk[snapshot.CACertPath]) {
			t.Fatalf("cut off after %d files, the CA was replaced", files)
		}
	}
}

func TestNewMastersGetTheNamesInTheRecord(t *testing.T) {
	c := fake.New(t).Running(fake.TwoNodes, "")
	c.Record.ExtraSANs = []string{"added.test"}
	r := c.Run()
	if names := masterPKI(r.Task(r.Leader)).APIServerSANs; !slices.Contains(names, "added.test") {
		t.Errorf("got %q", names)
	}
}
