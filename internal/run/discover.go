package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// The files by which a node's progress shows.
const (
	// CACertPath is the cluster CA's certificate on every node that has joined. On masters it is
	// written last, so that its presence means a whole Authority.
	CACertPath  = pki.Dir + "/pki/ca.crt"
	KubeletConf = pki.Dir + "/kubelet.conf"
	// JoiningMark is on a master that did not found the cluster, from before its CA on.
	JoiningMark = install.ConfigDir + "/joining"
)

// Established reports whether a master's API server has ever served: only then does kubeadm hand
// its kubelet over to rotated certificates.
func (m *Member) Established() bool {
	return m.Facts != nil && bytes.Contains(m.Facts.Contents[KubeletConf], []byte("kubelet-client-current.pem"))
}

// Started reports whether kubeadm has started the node's kubelet, so that it may have stored something.
func (m *Member) Started() bool { return m.Has(install.KubeletConfig) }

// Has reports whether the node is known to have something at path.
func (m *Member) Has(path string) bool { return m.Facts != nil && m.Facts.Has(path) }

// Serving reports whether the master's own API server is ready.
func (m *Member) Serving(ctx context.Context) bool {
	return m.Client != nil && m.Client.Ready(ctx) == nil
}

// standing ranks masters by how fit they are to lead. One that has only begun to join must never
// lead, since it would found a second cluster.
func (m *Member) standing() int {
	switch {
	case m.Client == nil:
		return 0
	case m.Salvageable():
		return 2
	case m.Loss != "", m.Established() && !m.Started(): // the latter has kept /etc and lost /var
		return 1
	case m.Established() && m.votes:
		return 5
	case !m.Has(JoiningMark) && m.votes:
		return 4
	case m.Established():
		return 3
	case !m.Has(JoiningMark):
		return 2
	}
	return 1
}

func (c *Cluster) masters() []*Member {
	return slices.DeleteFunc(c.All(), func(m *Member) bool { return !m.Host.IsMaster() })
}

func (c *Cluster) chooseLeader() {
	highest := -1
	for _, member := range c.masters() {
		if standing := member.standing(); standing > highest && (highest < 0 || !slices.Contains(c.Leaving, member)) {
			highest, c.Leader = standing, member
		}
	}
	if highest > 0 {
		c.Authority, c.API = c.Leader.authority, c.Leader.Client
	}
}

// Discover reads the CA from the masters, finds those that have lost the data, picks the Leader and
// returns the newest sound record, or nil. With no CA anywhere, Authority and API stay nil and the
// Leader is the first master. Masters of other clusters are passed over.
func (c *Cluster) Discover(ctx context.Context) (*records.Record, error) {
	// An API server that has just lost its etcd still calls itself ready, and leaves requests hanging.
	const firstPatience = 8 * time.Second
	record, err := c.discover(ctx, firstPatience)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return c.discover(ctx, time.Minute)
	}
	return record, err
}

func (c *Cluster) discover(ctx context.Context, patience time.Duration) (*records.Record, error) {
	c.surveyErr = nil
	defer c.chooseLeader()
	if err := c.checkRoles(); err != nil {
		return nil, err
	}
	masters := slices.DeleteFunc(c.masters(), func(m *Member) bool {
		_, ours := m.Inventory(c.File.Metadata.Name)
		return !ours
	})
	copies, err := c.readMasters(masters)
	if err != nil {
		return nil, err
	}
	apis := make([]served, len(masters))
	forEach(masters, func(i int, master *Member) { apis[i] = master.askAPI(ctx, patience) })

	// A master without the CA has only what some run meant to do, which no other master may have heard of.
	var newest, intended *records.Record
	var unanswered error
	c.SecretErr = nil
	for i, master := range masters {
		master.Loss = apis[i].foreignData(copies[i], apis, c.joins())
		if master.votes = apis[i].ready && master.Loss == ""; master.votes {
			newest, c.SecretErr = newer(newest, apis[i].record), apis[i].recordErr
		}
		if master.Client != nil {
			newest = newer(newest, copies[i])
		} else {
			intended = newer(intended, copies[i])
		}
		unanswered = cmp.Or(unanswered, apis[i].err)
	}
	if unanswered != nil && !slices.ContainsFunc(masters, func(m *Member) bool { return m.votes }) {
		return nil, unanswered
	}
	newest = cmp.Or(newest, intended)
	c.Identify(newest)
	return newest, inspectDisks(ctx, masters, newest)
}

// checkRoles finds hosts that the Clusterfile gives another role than they have, as when two addresses are swapped.
func (c *Cluster) checkRoles() error {
	var problems Problems
	for _, member := range c.All() {
		inventory, ours := member.Inventory(c.File.Metadata.Name)
		if ours && member.Started() && len(inventory.Files) > 0 {
			problems.Add(member.Label(), CheckRole(inventory.IsMaster(), member.Host.IsMaster()))
		}
	}
	return problems.Err()
}

// CheckRole returns an error if a node of the cluster is listed in another role than it has.
func CheckRole(isMaster, listedAsMaster bool) error {
	if isMaster == listedAsMaster {
		return nil
	}
	role := map[bool]string{true: "a master", false: "a worker"}
	return fmt.Errorf("this node is %s, and the Clusterfile lists it as %s: correct the addresses or the roles there. "+
		"A node cannot gain or lose the master role but by `slipway scale-down` and `slipway scale-up`", role[isMaster], role[listedAsMaster])
}

// readMasters returns each master's copy of the record, or nil. One sound CA is enough.
func (c *Cluster) readMasters(masters []*Member) ([]*records.Record, error) {
	copies := make([]*records.Record, len(masters))
	var damaged Problems
	for i, master := range masters {
		var err error
		if copies[i], err = c.readMaster(master); err != nil {
			return nil, Problems{{master.Label(), err.Error()}}
		} else if master.CAErr != nil {
			damaged.Addf(master.Label(), "%v: put %s/pki back from a backup, or use `slipway restore`", master.CAErr, pki.Dir)
		}
	}
	if slices.ContainsFunc(masters, func(m *Member) bool { return m.Client != nil }) {
		return copies, nil
	}
	return copies, damaged.Err()
}

// inspectDisks looks at the data of the masters that have had some.
func inspectDisks(ctx context.Context, masters []*Member, record *records.Record) error {
	if record == nil || record.Fixed.EtcdDataDir == "" {
		return nil
	}
	forEach(masters, func(_ int, master *Member) {
		if master.Loss != "" || !master.Established() {
			return
		}
		var err error
		if master.Loss, err = etcd.InspectDisk(ctx, master.Node, record.Fixed.EtcdDataDir); err != nil {
			master.Err = errors.Join(master.Err, fmt.Errorf("%w: %w", infradriver.ErrUnreachable, err))
		}
	})
	return context.Cause(ctx)
}

func newer(a, b *records.Record) *records.Record {
	if a == nil || (b != nil && b.Generation > a.Generation) {
		return b
	}
	return a
}

// readMaster returns the master's copy of the record, and connects to its API if it has a CA.
func (c *Cluster) readMaster(member *Member) (record *records.Record, err error) {
	if member.API == nil {
		return nil, fmt.Errorf("the driver gives no way to the API of %s", member.Label())
	}
	member.RecordErr = nil
	if content, found := member.Facts.Contents[install.RecordPath]; found {
		if record, err = records.Decode(content); errors.Is(err, records.ErrDamaged) {
			member.RecordErr = fmt.Errorf("%s: %w", install.RecordPath, err)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", install.RecordPath, err)
		}
	} else if member.Established() {
		member.RecordErr = errors.New(install.RecordPath + " is missing")
	}
	if _, hasCA := member.Facts.Contents[CACertPath]; !hasCA || member.Client != nil {
		return record, nil
	}
	// Only a run that issues certificates needs etcd's CA.
	load := pki.LoadAuthorityWithoutEtcd
	if c.Kubeadm != nil {
		load = c.Kubeadm.LoadAuthority
	}
	var authority *pki.Authority
	if authority, member.CAErr = load(member.PKI()); member.CAErr != nil {
		return record, nil //nolint:nilerr // another master may have a sound one
	}
	return record, member.Connect(authority)
}

// Connect gives a master its Client.
func (m *Member) Connect(authority *pki.Authority) (err error) {
	m.authority = authority
	m.Client, err = kube.Connect(authority, m.API.Dial)
	return err
}

// CheckControllers returns an error unless the master runs its controller manager and its scheduler.
func (m *Member) CheckControllers(ctx context.Context) error {
	var group errgroup.Group
	for _, pod := range []staticpod.Pod{staticpod.ControllerManager, staticpod.Scheduler} {
		group.Go(func() error {
			id, err := pod.Container(ctx, m.Node)
			if err == nil && id == "" {
				return fmt.Errorf("%s is not running", pod)
			}
			return err
		})
	}
	return group.Wait()
}
