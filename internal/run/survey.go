package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// surveyors bounds how many nodes are asked for facts at once.
const surveyors = 64

// Open finds the cluster's machines.
func (c *Cluster) Open(ctx context.Context) error {
	hosts, staying := cmp.Or(c.Roster, c.File).Hosts(), len(c.File.Hosts())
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
	c.closeClients()
	c.Members, c.Leaving, c.Strays = members[:staying:staying], members[staying:len(hosts):len(hosts)], members[len(hosts):]
	return nil
}

// OpenRecorded adds, as Strays, the machines that the record has and the Clusterfile lacks.
func (c *Cluster) OpenRecorded(ctx context.Context, record *records.Record) error {
	open := func(hosts []clusterfile.Host) error {
		machines, err := c.Driver.Open(ctx, hosts)
		for _, machine := range machines {
			c.Strays = append(c.Strays, &Member{Machine: machine, recordedUID: record.UID})
		}
		return err
	}
	var hosts []clusterfile.Host
	hasContainers := false
	for _, node := range record.Nodes {
		if node.SSH.Address == "" {
			hasContainers = true
		} else if !slices.ContainsFunc(c.All(), func(m *Member) bool { return m.Name() == node.Name }) {
			hosts = append(hosts, clusterfiles.HostAt(c.File, node.SSH.Address, node.SSH.Port, node.Roles))
		}
	}
	// A Clusterfile of SSH hosts alone has not led the driver to the engine.
	if hasContainers && len(c.Members) > 0 && !slices.ContainsFunc(c.All(), func(m *Member) bool { return m.Disposable }) {
		if err := open(nil); err != nil {
			return err
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	return open(hosts)
}

// Survey opens the whole cluster, with the hosts that only its record knows, and asks each machine
// for no more than its inventory. If no master has a record, it goes by c.Record, which may be nil.
func (c *Cluster) Survey(ctx context.Context, task *Task) (*records.Record, error) {
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	questions := surveyQuestions()
	if err := c.Gather(ctx, task, questions); err != nil {
		return nil, err
	}
	record := c.discoverOrWarn(ctx, task)
	if record = cmp.Or(record, c.Record); record == nil {
		return nil, context.Cause(ctx)
	}
	// A host that does not answer has its name from the record alone.
	c.Identify(record)
	known := len(c.masters())
	if err := errors.Join(c.OpenRecorded(ctx, record), c.Gather(ctx, task, questions)); err != nil {
		return nil, err
	}
	// Masters that the Clusterfile lacks have their own word on the data, and perhaps a newer record.
	if len(c.masters()) > known {
		record = newer(record, c.discoverOrWarn(ctx, task))
		c.Identify(record)
		if err := errors.Join(c.OpenRecorded(ctx, record), c.Gather(ctx, task, questions)); err != nil {
			return nil, err
		}
	}
	c.Identify(record)
	return record, context.Cause(ctx)
}

// discoverOrWarn lets no damaged master stand in the way of seeing or resetting the cluster.
func (c *Cluster) discoverOrWarn(ctx context.Context, task *Task) (record *records.Record) {
	if record, c.surveyErr = c.Discover(ctx); c.surveyErr != nil {
		task.Warn(c.surveyErr.Error())
		c.Identify(nil)
	}
	return record
}

// SurveyMasters is the quick way to the record, which may be nil. It leaves the workers alone.
func (c *Cluster) SurveyMasters(ctx context.Context, task *Task) (*records.Record, error) {
	hosts := c.File.Hosts()
	// Containers cost no login, and lead the driver to those that the Clusterfile lacks.
	machines, err := c.Driver.Open(ctx, slices.DeleteFunc(hosts, func(h clusterfile.Host) bool { return !h.IsMaster() && h.Container == nil }))
	if err != nil {
		return nil, err
	}
	for _, machine := range machines {
		if machine.Host.IsMaster() {
			c.Members = append(c.Members, &Member{Machine: machine})
		}
	}
	if err := c.Gather(ctx, task, surveyQuestions()); err != nil {
		return nil, err
	}
	return c.Discover(ctx)
}

func surveyQuestions() facts.Questions {
	questions := install.InventoryQuestions()
	questions.Files = []string{JoiningMark, install.KubeletConfig, apiManifest}
	return questions
}

// Holds reports whether the machine has, or may have, a part of the cluster.
func (c *Cluster) Holds(member *Member) bool {
	if member.Disposable {
		return member.State != infradriver.Absent
	}
	if member.Facts == nil {
		return true
	}
	inventory, found, err := install.ReadInventory(member.Facts)
	// A host that only the record names may since have gone to another cluster of the same name.
	reused := member.recordedUID != "" && inventory.UID != member.recordedUID
	return err != nil || (found && inventory.Cluster == c.File.Metadata.Name && !reused)
}

// Asleep reports whether the record cannot be read until a stopped master has been started.
func (c *Cluster) Asleep() bool {
	return c.Authority == nil && slices.ContainsFunc(c.Members, func(m *Member) bool { return m.Host.IsMaster() && m.State == infradriver.Stopped })
}

// All returns the Members, the Leaving and the Strays.
func (c *Cluster) All() []*Member { return slices.Concat(c.Members, c.Leaving, c.Strays) }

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
			known, err := facts.Gather(ctx, task.Logged(member.Node, member.Label()+": "), asked)
			if member.Facts, member.Altered, member.Fresher = known, false, nil; err != nil {
				member.Err = errors.Join(member.Err, fmt.Errorf("%w: %w", infradriver.ErrUnreachable, err))
			} else if c.Foresee != nil {
				c.Foresee(c, member)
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
