// Package clusterfile reads and checks Clusterfiles.
package clusterfile

import (
	"io"
	"net/netip"
	"time"
)

const (
	APIVersion   = "slipway/v1"
	DefaultImage = "kubernetes:v1.34.3"
)

type Env map[string]string
type Role string
type CNI string
type Duration time.Duration
type CPUs int64
type Memory int64

const (
	RoleMaster Role = "master"
	RoleNode   Role = "node"
	CNIBuiltin CNI  = "builtin"
	CNINone    CNI  = "none"
)

const (
	DriverContainer = "container"
	DriverSSH       = "ssh"
)

type Taint struct{ Key, Value, Effect string }

type Port struct {
	HostIP                  netip.Addr
	HostPort, ContainerPort uint16
	Protocol                string // tcp, udp or sctp
}

type Mount struct {
	Source, Target string
	ReadOnly       bool
}

type Host struct {
	Name      string
	Driver    string
	Address   string
	Port      int
	Roles     []Role
	Labels    map[string]string
	Taints    []Taint
	Env       Env // spec.env with the group's on top
	SSH       SSH
	Container *Container
	Index     int
}

type Summary struct {
	Name          string            `json:"name"`
	Images        []string          `json:"images"`
	PodSubnet     string            `json:"podSubnet"`
	ServiceSubnet string            `json:"serviceSubnet"`
	Env           map[string]string `json:"env"`
	Hosts         []HostSummary     `json:"hosts"`
}

type HostSummary struct {
	Name    string            `json:"name"`
	Driver  string            `json:"driver"`
	Address string            `json:"address"`
	Port    int               `json:"port"`
	User    string            `json:"user"`
	Roles   []Role            `json:"roles"`
	Labels  map[string]string `json:"labels"`
	Taints  []string          `json:"taints"`
}

type LoadOptions struct{ Filename, Dir, Name string }

type Problem struct {
	File          string
	Line          int
	Path, Message string
}

type Error struct{ Problems []Problem }

func (*Error) Error() string                            { panic("declared only") }
func (Problem) String() string                          { panic("declared only") }
func Load(io.Reader, LoadOptions) (*Clusterfile, error) { panic("declared only") }
func LoadFile(path string) (*Clusterfile, error)        { panic("declared only") }
func Schema() ([]byte, error)                           { panic("declared only") }
func (*Clusterfile) Hosts() []Host                      { panic("declared only") }
func (*Clusterfile) Kubeadm() []byte                    { panic("declared only") }
func (*Clusterfile) Redacted() ([]byte, error)          { panic("declared only") }
func (*Clusterfile) Summary() Summary                   { panic("declared only") }
func (Host) IsMaster() bool                             { panic("declared only") }
func (Host) IsWorker() bool                             { panic("declared only") }
func (Network) PodPrefixes() []netip.Prefix             { panic("declared only") }
func (Network) ServicePrefixes() []netip.Prefix         { panic("declared only") }
func (Duration) Duration() time.Duration                { panic("declared only") }
func (Container) MilliCPUs() int64                      { panic("declared only") }
func (Container) MemoryBytes() int64                    { panic("declared only") }
func (Taint) String() string                            { panic("declared only") }
func (Port) String() string                             { panic("declared only") }
func (Mount) String() string                            { panic("declared only") }

func FromFlags(name string, images []string, masters, nodes string) (*Clusterfile, error) {
	panic("declared only")
}
