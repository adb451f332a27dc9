package phases

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// diskNode is cut off after so many files.
type diskNode struct {
	infradriver.Node
	disk      map[string][]byte
	filesLeft int
}

func (n *diskNode) WriteFiles(_ context.Context, files ...infradriver.File) error {
	for _, file := range files {
		if n.filesLeft--; n.filesLeft < 0 {
			return io.ErrUnexpectedEOF
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		if n.disk[file.Path], err = io.ReadAll(content); err != nil {
			return err
		}
	}
	return nil
}

func TestIssuingCanBeCutOffAnywhereAndKeepsAWrittenCA(t *testing.T) {
	template := newWorkshop(t).cluster(twoNodes, "")
	// rerun is a new run, which knows only what the disk has.
	rerun := func(node *diskNode) *run.Task {
		machine := *template.Leader.Machine
		machine.Node = node
		machine.API = &infradriver.APIAccess{Endpoint: "demo.test:16443", Dial: func(context.Context) (net.Conn, error) { return nil, errors.New("down") }}
		member := &run.Member{Machine: &machine, Addresses: template.Leader.Addresses, Facts: &facts.Facts{Contents: map[string][]byte{}}}
		own(member, "demo")
		for path, content := range node.disk {
			member.Facts.Contents[path] = content
		}
		state := &run.Cluster{File: template.File, Kubeadm: template.Kubeadm, Members: []*run.Member{member}}
		t.Cleanup(state.Close)
		_, err := state.Discover(t.Context())
		must(t, err)
		return run.NewTask(state, member, silent{}, false)
	}
	for files, finished := 0, false; !finished; files++ {
		node := &diskNode{disk: map[string][]byte{}, filesLeft: files}
		finished = issueCertificates(t.Context(), rerun(node)) == nil
		ca := node.disk[run.CACertPath]

		node.filesLeft = 1000
		must(t, issueCertificates(t.Context(), rerun(node)))
		if left, err := certificatesLeft(t.Context(), rerun(node)); left || err != nil {
			t.Fatalf("cut off after %d files: left %t, %v", files, left, err)
		}
		if ca != nil && !bytes.Equal(ca, node.disk[run.CACertPath]) {
			t.Fatalf("cut off after %d files, the CA was replaced", files)
		}
	}
}
