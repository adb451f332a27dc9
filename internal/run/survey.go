package run

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/kubeadm/pki"
	"github.com/slipway/slipway/pkg/infradriver"
)

// surveyors bounds how many nodes are asked for facts at once.
const surveyors = 64

// CACertPath is the cluster CA's certificate on every node that has joined. On masters it is
// written last, so that its presence means a whole Authority.
const CACertPath = pki.Dir + "/pki/ca.crt"

// Open finds the cluster's machines.
func (c *Cluster) Open(ctx context.Context) error {
	hosts := c.File.Hosts()
	machines, err := c.Driver.Open(ctx, hosts)
	if err != nil {
		return err
	}
	if len(machines) < len(hosts) {
		return fmt.Errorf("the driver opened %d machines for %d hosts", len(machines), len(hosts))
	}
	members := make([]*Member, len(machines))
	for i, machine := range machines {
		members[i] = &Member{Machine: machine}
	}
	c.Members, c.Strays = members[:len(hosts):len(hosts)], members[len(hosts):]
	return nil
}

// All returns the Members and the Strays.
func (c *Cluster) All() []*Member { return slices.Concat(c.Members, c.Strays) }

// Gather asks each running machine that has not been asked yet. Masters are also asked for their
// PKI and record. A machine that does not answer is marked unreachable.
func (c *Cluster) Gather(ctx context.Context, task *Task, questions facts.Questions) error {
	ofMasters := questions
	ofMasters.Contents = append(slices.Clone(questions.Contents), install.RecordPath)
	for _, name := range slices.Concat(pki.AuthorityPaths(), pki.MasterPaths()) {
		ofMasters.Contents = append(ofMasters.Contents, path.Join(pki.Dir, name))
	}
	var group errgroup.Group
	group.SetLimit(surveyors)
	for _, member := range c.All() {
		if member.Node == nil || member.Facts != nil {
			continue
		}
		group.Go(func() error {
			asked := questions
			if member.Host.IsMaster() {
				asked = ofMasters
			}
			known, err := facts.Gather(ctx, task.Logged(member.Node, member.Name()+": "), asked)
			if member.Facts = known; err != nil {
				member.Err = errors.Join(member.Err, fmt.Errorf("%w: %w", infradriver.ErrUnreachable, err))
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// PKI returns the certificates, keys and kubeconfigs that the node had when it was asked.
func (m *Member) PKI() pki.Files {
	files := pki.Files{}
	if m.Facts == nil {
		return files
	}
	for _, name := range slices.Concat(pki.AuthorityPaths(), pki.MasterPaths()) {
		if content, found := m.Facts.Contents[path.Join(pki.Dir, name)]; found {
			files[name] = content
		}
	}
	return files
}

// Discover reads the CA from the masters, picks the Leader and returns the newest record, or nil.
// With no CA anywhere, Authority and API stay nil and the Leader is the first master.
func (c *Cluster) Discover(ctx context.Context) (*cluster.Record, error) {
	var newest *cluster.Record
	consider := func(record *cluster.Record) {
		if record != nil && (newest == nil || record.Generation > newest.Generation) {
			newest = record
		}
	}
	serving := false
	c.Leader = nil
	for _, member := range c.All() {
		if !member.Host.IsMaster() {
			continue
		}
		if c.Leader == nil {
			c.Leader = member
		}
		if member.Facts == nil {
			continue
		}
		if member.API == nil {
			return nil, Problems{{member.Name(), "the driver gives no way to this master's API"}}
		}
		if content, found := member.Facts.Contents[install.RecordPath]; found {
			record, err := cluster.DecodeRecord(content)
			if err != nil {
				return nil, Problems{{member.Name(), fmt.Sprintf("%s: %v", install.RecordPath, err)}}
			}
			consider(record)
		}
		if _, hasCA := member.Facts.Contents[CACertPath]; !hasCA || serving {
			continue
		}
		authority, err := pki.LoadAuthority(member.PKI())
		if err != nil {
			return nil, Problems{{member.Name(), fmt.Sprintf("%v: restore %s/pki from a backup, or reset the cluster", err, pki.Dir)}}
		}
		api, err := cluster.Connect(authority, member.API.Dial)
		if err != nil {
			return nil, err
		}
		if serving = api.Ready(ctx) == nil; serving || c.API == nil {
			c.Leader, c.Authority, c.API = member, authority, api
		}
	}
	if serving {
		record, err := c.API.Record(ctx)
		if err != nil {
			return nil, err
		}
		consider(record)
	}
	return newest, nil
}
