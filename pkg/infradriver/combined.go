package infradriver

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Options adjusts the built-in driver.
type Options struct {
	// CacheDir is where the driver may keep what it can work out again. Empty means nowhere.
	CacheDir string
	// StoreDir is the image store, where a node image that the engine lacks is looked for first. Empty means nowhere.
	StoreDir string
	// KnownHosts is the file in which the keys of SSH hosts are recorded.
	KnownHosts string
	// Offline forbids downloads, and ReadOnly recording host keys.
	Offline, ReadOnly bool
	// Prompt asks the user for a password or a passphrase. Nil means that nobody can be asked.
	Prompt func(question string) (string, error)
	// Log is told how connections are made. It may be nil.
	Log func(text string)
}

// New returns the built-in driver for the cluster that file describes, whose nodes may be
// containers, SSH hosts or both. It connects in Open.
func New(file *clusterfile.Clusterfile, opts Options) Driver {
	return newCombined(file, opts, logins.Sharing{})
}

func newCombined(file *clusterfile.Clusterfile, opts Options, sharing logins.Sharing) Driver {
	runs := newSeries(sharing)
	return &combinedDriver{
		containers: &containerDriver{cluster: file.Metadata.Name, spec: file.Spec, opts: opts, runs: runs},
		hosts:      newSSHDriver(opts, sharing, runs),
	}
}

type combinedDriver struct {
	containers *containerDriver
	hosts      sshDriver
}

func (d *combinedDriver) Open(ctx context.Context, hosts []clusterfile.Host) ([]*Machine, error) {
	var ofEngine, ofSSH []clusterfile.Host
	for _, host := range hosts {
		if host.Container != nil {
			ofEngine = append(ofEngine, host)
		} else {
			ofSSH = append(ofSSH, host)
		}
	}
	var containers []*Machine
	// A cluster of SSH hosts needs no engine. With no hosts at all, the engine is where to look.
	if len(ofEngine) > 0 || len(ofSSH) == 0 {
		var err error
		if containers, err = d.containers.Open(ctx, ofEngine); err != nil {
			return nil, err
		}
	}
	reached, err := d.hosts.Open(ctx, ofSSH)
	if err != nil {
		return nil, err
	}
	var machines []*Machine
	for _, host := range hosts {
		if host.Container != nil {
			machines, containers = append(machines, containers[0]), containers[1:]
		} else {
			machines, reached = append(machines, reached[0]), reached[1:]
		}
	}
	return append(machines, containers...), nil
}

func disposable(machines []*Machine) []*Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *Machine) bool { return !m.Disposable })
}

func (d *combinedDriver) Create(ctx context.Context, machines []*Machine, setup Setup) error {
	if d.containers.engine == nil {
		return nil
	}
	return d.containers.Create(ctx, disposable(machines), setup)
}

func (d *combinedDriver) Remove(ctx context.Context, machines []*Machine) error {
	if d.containers.engine == nil {
		return nil
	}
	return d.containers.Remove(ctx, disposable(machines))
}

func (d *combinedDriver) Close() error { return errors.Join(d.containers.Close(), d.hosts.Close()) }
