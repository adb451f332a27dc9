package fake

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Authority is the CA of every running Cluster.
var Authority = sync.OnceValue(func() *pki.Authority {
	authority, err := pki.NewAuthority(pki.Options{})
	if err != nil {
		panic(err)
	}
	return authority
})

// InventoryPath is where a node has its inventory.
const InventoryPath = install.ConfigDir + "/inventory.json"

// Cluster has all that a plan is made from, for a test to alter.
type Cluster struct {
	*snapshot.Snapshot
	Wanted  *desired.Cluster
	Request plan.Request
	w       Workshop
}

// Bare returns machines that are fit, and empty. SSH hosts are named host0, host1 and so on.
func (w Workshop) Bare(spec, documents string) *Cluster {
	w.t.Helper()
	c := &Cluster{Snapshot: &snapshot.Snapshot{}, Request: plan.Request{NewUID: "uid"}, w: w}
	c.Edit(spec, documents)
	c.Leader = c.Nodes[0]
	return c
}

// Running returns a healthy cluster as its Clusterfile has made it, with all that an Inquiry can ask for.
func (w Workshop) Running(spec, documents string) *Cluster {
	w.t.Helper()
	c := w.Bare(spec, documents)
	c.Record, c.Authority = c.MustPlan().Record, Authority()
	c.Record.Pending = nil
	c.API.Answers, c.Etcd.Listed, c.Volumes.Listed, c.Applications.Listed = true, true, true, true
	for _, node := range c.Nodes {
		c.Install(node)
		c.Join(node)
	}
	return c
}

// Edit gives the cluster another Clusterfile. Its new hosts are bare, and those that it lacks are known from the record.
func (c *Cluster) Edit(spec, documents string) {
	c.w.t.Helper()
	c.Wanted = c.w.Desired(spec, documents)
	unlisted, count := c.Nodes, len(c.Nodes)
	c.Nodes = nil
	for _, host := range c.Wanted.File.Hosts() {
		i := slices.IndexFunc(unlisted, func(n *snapshot.Node) bool {
			return n.Host.Address == host.Address && (host.Address != "" || n.Name == host.Name)
		})
		if i < 0 {
			c.Nodes, count = append(c.Nodes, bare(host, count)), count+1
			continue
		}
		unlisted[i].Host, unlisted[i].Source = host, snapshot.Listed
		c.Nodes, unlisted = append(c.Nodes, unlisted[i]), slices.Delete(unlisted, i, i+1)
	}
	for _, node := range unlisted {
		node.Source, c.Nodes = snapshot.Recorded, append(c.Nodes, node)
	}
}

func bare(host clusterfile.Host, number int) *snapshot.Node {
	address := netip.AddrFrom4([4]byte{192, 0, 2, byte(2 + number)})
	known := &facts.Facts{
		Arch: "amd64", Systemd: true, Capacity: facts.Resources{MilliCPUs: 2000, MemoryBytes: 4 << 30},
		Addresses: []facts.Address{{Prefix: netip.PrefixFrom(address, 24), Link: "eth0"}},
		MachineID: fmt.Sprint("id", number), Kernel: "6.1.0", Controllers: []string{"memory"}, Modules: map[string]bool{},
		Files: map[string]facts.File{}, Contents: map[string][]byte{}, Programs: map[string]bool{}, Units: map[string]facts.Unit{},
	}
	for _, module := range install.NeededModules() {
		known.Modules[module.Name] = true
	}
	for program := range strings.FieldsSeq("awk bash bridge find flock getent ip journalctl mount ss systemctl unshare xargs") {
		known.Programs[program] = true
	}
	return &snapshot.Node{
		Host: host, Name: cmp.Or(host.Name, fmt.Sprint("host", number)), Facts: known,
		Power: infradriver.Running, Connected: true, Disposable: host.Container != nil, Address: address,
	}
}

// Own gives a node the inventory of the named cluster, or of a template if the name is empty.
func (c *Cluster) Own(node *snapshot.Node, cluster string) {
	inventory := install.Inventory{Format: 1, Owner: install.Owner{Cluster: cluster, UID: "uid"}, Node: node.Name, Trees: c.Wanted.DataTrees()}
	if node.Host.IsMaster() {
		inventory.Files, node.Facts.Files[install.RecordPath] = []string{install.RecordPath}, facts.File{}
	}
	content, err := json.Marshal(inventory)
	Must(c.w.t, err)
	node.Facts.Contents[InventoryPath] = content
	node.SetFacts("demo", node.Facts)
}

// Install makes a node as Bootstrap leaves it.
func (c *Cluster) Install(node *snapshot.Node) {
	c.Own(node, "demo")
	node.Examination = &snapshot.Examination{Inventory: node.Inventory, Facts: node.Facts}
}

// Join makes an installed node a healthy part of the cluster.
func (c *Cluster) Join(node *snapshot.Node) {
	known := node.Facts
	known.Files[install.KubeletConfig], known.Files[snapshot.KubeletConf] = facts.File{}, facts.File{}
	known.Contents[snapshot.CACertPath], known.Units[install.KubeletUnit] = Authority().CACert(), facts.Unit{Active: true, Enabled: true}
	c.Runs(node, func(*revision.Revision) {})
	c.Register(node.Name)
	var err error
	known.Contents[pki.KubeletCertPath], known.Contents[pki.KubeletKeyPath], err = Authority().IssueKubelet(pki.Kubelet{Node: node.Name, Addresses: []netip.Addr{node.Address}}, 0)
	if Must(c.w.t, err); !node.Host.IsMaster() {
		return
	}
	known.Contents[pki.Dir+"/"+pki.EncryptionConfig] = Authority().Encryption(true)
	known.Contents[snapshot.KubeletConf] = []byte(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], clusters: [{name: c}],
		users: [{name: u, user: {client-certificate: /var/lib/kubelet/pki/kubelet-client-current.pem}}]}`)
	for _, file := range append(c.Wanted.Manifests(), install.KubeadmProgram) {
		known.Files[file] = facts.File{}
	}
	node.Master = snapshot.Master{HasCA: true, Serves: true, Votes: true, Record: c.Record}
	c.Etcd.Members = append(c.Etcd.Members, etcd.Member{ID: uint64(len(c.Etcd.Members) + 1), Name: node.Name})
}

// Register adds a Ready Node to the API.
func (c *Cluster) Register(name string) {
	object := corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	object.Name, object.Status.NodeInfo.KubeletVersion = name, "any"
	c.API.Nodes = append(c.API.Nodes, object)
	c.matchObjects()
}

// Unregister deletes one.
func (c *Cluster) Unregister(name string) {
	c.API.Nodes = slices.DeleteFunc(c.API.Nodes, func(n corev1.Node) bool { return n.Name == name })
	c.matchObjects()
}

// StopAPI has no master serve.
func (c *Cluster) StopAPI() {
	c.API, c.Volumes = snapshot.API{}, snapshot.Volumes{}
	for _, node := range c.Nodes {
		node.Serves, node.Votes, node.Object = false, false, nil
	}
}

func (c *Cluster) matchObjects() {
	for _, node := range c.Nodes {
		node.Object = c.Object(node.Name)
	}
}

// Runs changes what a node runs from what it should.
func (c *Cluster) Runs(node *snapshot.Node, change func(*revision.Revision)) {
	runs := c.Wanted.Revision(node.Host.IsMaster())
	change(&runs)
	content, err := runs.File().Open()
	Must(c.w.t, err)
	node.Facts.Contents[revision.Path], err = io.ReadAll(content)
	Must(c.w.t, err)
}

// Cut makes a node unreachable. Its kubelet goes on.
func (c *Cluster) Cut(node *snapshot.Node) {
	node.SetFacts("demo", nil)
	node.Connected, node.Err, node.Master, node.Examination = false, infradriver.ErrUnreachable, snapshot.Master{}, nil
}

// Kill is Cut for a node that is switched off.
func (c *Cluster) Kill(node *snapshot.Node) {
	c.Cut(node)
	c.silence(node)
}

// Wipe leaves nothing on a machine. The cluster still has its Node and its etcd member.
func (c *Cluster) Wipe(node *snapshot.Node) {
	clear(node.Facts.Files)
	clear(node.Facts.Contents)
	node.SetFacts("demo", node.Facts)
	node.Master, node.Examination = snapshot.Master{}, nil
	c.silence(node)
}

// LoseData takes etcd's data from a master.
func (c *Cluster) LoseData(master *snapshot.Node) {
	master.Loss, master.Serves, master.Votes = "etcd's data is gone", false, false
	c.failMember(master)
}

func (c *Cluster) silence(node *snapshot.Node) {
	node.Silent = true
	c.failMember(node)
}

func (c *Cluster) failMember(node *snapshot.Node) {
	for i, member := range c.Etcd.Members {
		if member.Name == node.Name {
			c.Etcd.Members[i].Err = errors.New("down")
		}
	}
}

// Plan unpacks the images for the nodes, and plans.
func (c *Cluster) Plan() (*plan.Plan, error) {
	Must(c.w.t, c.w.Store.Unpack(c.w.t.Context(), &Reporter{}, c.Wanted, c.Snapshot))
	return plan.Make(c.Wanted, c.Snapshot, c.Request)
}

// Refusal returns only the error of Plan.
func (c *Cluster) Refusal() error {
	_, err := c.Plan()
	return err
}

// MustPlan is Plan for a run that is not refused.
func (c *Cluster) MustPlan() *plan.Plan {
	c.w.t.Helper()
	made, err := c.Plan()
	Must(c.w.t, err)
	return made
}
