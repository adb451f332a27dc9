// Package run holds what the phases of one run learn and pass on to each other.
package run

import (
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Cluster is filled in as the run goes. Each field has one phase that writes it, and is read only
// by phases that wait for that one.
type Cluster struct {
	File   *clusterfile.Clusterfile
	Driver infradriver.Driver
	Bases  *Bases
	Images *Images
	// Waived names the checks that the user does not want.
	Waived    []string
	SkipHooks bool
	Removal   Removal
	// Batch is how many workers are upgraded at once, or 0. BackupDir gets the backup before that.
	Batch     int
	BackupDir string
	NoUpgrade bool
	// Needs, if it is not nil, says which nodes the command is about. Others may be out of reach.
	Needs func(*Member) bool
	// PendingHooks are those that a reset has yet to run after cleaning, at first from an earlier attempt.
	// HookRan, if it is not nil, is told of each in the place of the record.
	PendingHooks []records.PendingHook
	HookRan      func(records.PendingHook) error
	// Request is the command to remember until the run ends well. Basis is the record from which File
	// was made, if it was.
	Request *records.Request
	Basis   *records.Record
	// Logins, if it is not nil, has those of hosts that File lacks.
	Logins *clusterfile.Clusterfile
	// Restores is the record in the backup, during the first half of a restore.
	Restores *records.Record
	// Foresee, if it is not nil, edits each member's Facts as they are gathered.
	Foresee func(*Cluster, *Member)
	// Seen are revisions of the cluster that File's author knows. Revert lets File undo later ones.
	Seen   history.Seen
	Revert bool
	// LaterUpgrades tells, for the plan, of the runs that follow this one.
	LaterUpgrades []string
	// LookingAhead says that phases are asked what is left before the earlier ones have done theirs.
	LookingAhead bool

	// Kubernetes, the base's version, Secrets and Copies are from Check.
	Kubernetes string
	Secrets    clusterfile.Env
	Copies     []Copy
	// Kubeadm is from Check, and made again by Preflight with the facts.
	Kubeadm *kubeadm.Config

	// Members are the nodes in the Clusterfile, and Strays the cluster's other machines. They,
	// Leader and Record are from Preflight.
	Members, Strays []*Member
	// Leaving are the nodes that the run removes, and Roster is File with them, if there are any.
	// Wiped are the Members that were masters and have lost their data.
	Leaving, Wiped []*Member
	Roster         *clusterfile.Clusterfile
	// Created says that Preflight is past making and starting machines.
	Created bool
	// Leader is the master through which the run works.
	Leader *Member
	// Record is what the cluster's record should be when the run ends.
	Record *records.Record
	// Revised says that the cluster has a record, and that Record differs from it.
	Revised bool

	// SecretErr says that the API's copy of the record is damaged, from Discover.
	SecretErr error
	// Authority and API are from Preflight if a master has a CA, and from Init otherwise.
	Authority *pki.Authority
	API       *kube.API

	// Swarm has the hosts pass the base on to each other, unless DirectUploads says not to.
	Swarm         spread.Swarm
	DirectUploads bool

	// Cores has nodes that share a small machine take turns in Bootstrap.
	Cores Turns
	// Membership lets one master at a time join etcd, which admits one learner. MembershipErr,
	// which it guards, stops the others after one has failed half way.
	Membership    sync.Mutex
	MembershipErr error

	// MissedAPI says that a phase has had to decide what is left without the API.
	MissedAPI atomic.Bool
	// Failed names the first phase that has failed, and its node.
	Failed atomic.Pointer[string]
	// Changed says that the run has altered something.
	Changed atomic.Bool
	// Fresh says that this run created the first machines of the cluster, and Initialised that
	// the control plane works. Between the two, a failure leaves nothing worth keeping.
	Fresh, Initialised atomic.Bool

	// surveyErr is why Survey could not read the masters.
	surveyErr error

	saving sync.Mutex
	saved  *records.Record
}

// Member is one node of the run.
type Member struct {
	*infradriver.Machine
	// Facts is nil for a machine that does not run.
	Facts *facts.Facts
	// Addresses are the node's own, one for each of the cluster's families, from Preflight.
	Addresses []netip.Prefix
	// Client speaks to this master's own API server, once it has a CA.
	Client *kube.API
	// Loss, RecordErr and CAErr say what is wrong with a master's copy of the data, the record and the CA, from Discover.
	Loss             etcd.Loss
	RecordErr, CAErr error
	// InEtcd says that this run has seen the master become a voting member. Membership guards it.
	InEtcd bool
	// Hooks are those due here, from Preflight or Find.
	Hooks []Hook
	// Roll is nil unless the node runs and must change, from Preflight.
	Roll *Roll
	// Altered says that the node has changed since Facts were gathered, and Fresher has newer ones. Only
	// the member's own tasks use the two, and Gather clears them.
	Altered bool
	Fresher *facts.Facts
	// Spooled says that Bootstrap has left a copy of the base for other hosts. Only the member's own tasks use it.
	Spooled bool
	// Bootstrapped says that this run has installed the node.
	Bootstrapped atomic.Bool
	// Kept says that only the record has the node.
	Kept bool
	// Skipped says that the node is out of reach, and that the command can do without it, from Preflight.
	Skipped bool
	// Gone says that this run has begun to take the node apart.
	Gone atomic.Bool

	name, recordedUID string
	authority         *pki.Authority
	// votes says that the master served the cluster's data when it was discovered.
	votes bool
}

// Alter notes that what is known of the node may no longer hold.
func (m *Member) Alter() { m.Altered, m.Fresher = true, nil }

// Hook is one run of a hook.
type Hook struct {
	records.PendingHook
	Program string
	// Owed says that the record lists it until it has run.
	Owed bool
}

// Machines returns the machines of members.
func Machines(members []*Member) []*infradriver.Machine {
	machines := make([]*infradriver.Machine, len(members))
	for i, member := range members {
		machines[i] = member.Machine
	}
	return machines
}

// Close releases what the run holds, but for the driver.
func (c *Cluster) Close() {
	c.closeClients()
	if c.Bases != nil {
		c.Bases.Close()
	}
	if c.Images != nil {
		c.Images.Close()
	}
}

func (c *Cluster) closeClients() {
	for _, member := range c.All() {
		if member.Client != nil {
			member.Client.Close()
		}
	}
}
