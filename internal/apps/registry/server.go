package registry

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	configPath = dir + "/config.yml"
	// CertPath is the registry's certificate on a master.
	CertPath = dir + "/tls.crt"
	keyPath  = dir + "/tls.key"
	// caPath is a copy, because the registry is not root.
	caPath = dir + "/ca.crt"
	// clientCheck is the line of the configuration by which the registry asks for a certificate.
	clientCheck = "    clientcas: [" + caPath + "]\n"
)

//go:embed assets
var assets embed.FS

func asset(name string) string {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err) // the names are constants of this package
	}
	return string(content)
}

func script(name string, args ...string) infradriver.Command {
	return infradriver.Script(name, asset(name+".sh"), args...)
}

// Unit is the registry's unit file, which belongs in a master's inventory.
func Unit(port uint16) infradriver.File {
	const firstUnprivileged = 1024
	capabilities := ""
	if port < firstUnprivileged {
		capabilities = "CAP_NET_BIND_SERVICE"
	}
	content := strings.NewReplacer("@PORT@", fmt.Sprint(port), "@CAPABILITIES@", capabilities).Replace(asset(install.RegistryUnit))
	return infradriver.NewFile("/etc/systemd/system/"+install.RegistryUnit, 0o644, []byte(content))
}

// Server is the registry on one master.
type Server struct {
	Address   netip.AddrPort
	Authority *pki.Authority
	// Validity is the life of a new certificate.
	Validity time.Duration
	// Open has it serve anyone, for as long as some node may not present a certificate.
	Open bool
}

func (s Server) identity() pki.Server {
	return pki.Server{Name: "slipway-registry", Address: s.Address.Addr()}
}

func (s Server) config() []byte {
	config := strings.ReplaceAll(asset("config.yml"), "@ADDRESS@", s.Address.String())
	if s.Open {
		config = strings.Replace(config, clientCheck, "", 1)
	}
	return []byte(config)
}

func isOpen(config []byte) bool {
	return len(config) > 0 && !bytes.Contains(config, []byte(clientCheck))
}

// Open reports whether the surveyed master has a registry that is set to serve anyone.
func (s *Storage) Open() bool { return isOpen(s.settings[configPath]) }

// IsOpen is Storage.Open without the cost of a survey.
func IsOpen(ctx context.Context, node infradriver.Node) (bool, error) {
	config, err := command.Output(ctx, node, script("registry-config"))
	return isOpen([]byte(config)), err
}

func (s Server) trusted(found *Storage) bool {
	return s.Authority.Serves(s.identity(), found.settings[CertPath], found.settings[keyPath])
}

// Runs reports whether the surveyed master runs this server.
func (s Server) Runs(found *Storage) bool {
	return found.current && s.trusted(found) && bytes.Equal(found.settings[configPath], s.config()) &&
		(s.Open || bytes.Equal(found.settings[caPath], s.Authority.CACert()))
}

// Start returns once the server gives out sample, or one that has nothing once it listens.
func (s Server) Start(ctx context.Context, found *Storage, sample []embedded.Image) error {
	files := []infradriver.File{infradriver.NewFile(caPath, 0o644, s.Authority.CACert()), infradriver.NewFile(configPath, 0o644, s.config())}
	if !s.trusted(found) {
		cert, key, err := s.Authority.IssueServer(s.identity(), s.Validity)
		if err != nil {
			return fmt.Errorf("issue the registry's certificate: %w", err)
		}
		files = append(files, infradriver.NewFile(keyPath, 0o600, key), infradriver.NewFile(CertPath, 0o644, cert))
	}
	if err := found.node.WriteFiles(ctx, files...); err != nil {
		return err
	}
	args := []string{s.Address.String()}
	if len(sample) > 0 {
		args = append(args, location(sample[0]))
	}
	return found.node.Run(ctx, script("start-registry", args...))
}

// Stop ends a master's registry for good. Its storage stays.
func Stop(ctx context.Context, node infradriver.Node) error {
	return node.Run(ctx, infradriver.Command{Argv: []string{"systemctl", "disable", "--quiet", "--now", install.RegistryUnit}})
}

// HasPort reports whether what listens on a port of the node is the registry.
func HasPort(ctx context.Context, node infradriver.Node, port uint16) (bool, error) {
	listeners, err := command.Output(ctx, node, infradriver.Command{Argv: []string{"ss", "-Hltnp", fmt.Sprint("sport = :", port)}})
	return strings.Contains(listeners, `(("registry",`), err
}
