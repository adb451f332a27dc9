package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway/slipway/internal/drivers"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// ErrNoCluster is wrapped by the error for a cluster that does not exist.
var ErrNoCluster = problem.ErrNoCluster

// Find returns what stands for a cluster's Clusterfile in [Status], [Kubeconfig], [Exec] and
// [Reset]. An empty name means the only cluster that is known.
func Find(ctx context.Context, name string, opts Options) (*clusterfile.Clusterfile, error) {
	if name == "" {
		names, err := knownClusters(ctx, opts)
		switch {
		case err != nil:
			return nil, err
		case len(names) == 0:
			return nil, &Error{Code: CodeRefused, Err: ErrNoCluster}
		case len(names) > 1:
			return nil, &Error{Code: CodeInvalid, Err: fmt.Errorf("there are several clusters (%s): choose one with --cluster", strings.Join(names, ", "))}
		}
		name = names[0]
	}
	if err := checkName(name); err != nil {
		return nil, err
	}
	note, err := home.Find(opts.Home).ReadNote(name)
	if err != nil {
		return nil, refusal(ctx, "", err)
	} else if note.Clusterfile == "" {
		return &clusterfile.Clusterfile{Metadata: clusterfile.Metadata{Name: name}}, nil
	}
	file, err := clusterfile.Load(strings.NewReader(note.Clusterfile), clusterfile.LoadOptions{Filename: "the saved Clusterfile of " + name})
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	return file, nil
}

func checkName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return &Error{Code: CodeInvalid, Err: errors.New("a cluster's name is lower-case letters, digits and dashes")}
	}
	return nil
}

// knownClusters asks the engine for its clusters, and this machine's notes for those of SSH hosts.
func knownClusters(ctx context.Context, opts Options) ([]string, error) {
	noted := home.Find(opts.Home).Noted()
	names, err := drivers.Clusters(ctx)
	if err != nil && len(noted) == 0 {
		return nil, refusal(ctx, "", err)
	} else if err != nil {
		opts.emit(Event{Kind: EventWarning, Message: "clusters of containers are left out: " + err.Error()})
	}
	names = append(names, noted...)
	slices.Sort(names)
	return slices.Compact(names), nil
}
