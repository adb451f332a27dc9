package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/operations/support"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Bundle describes a support bundle.
type Bundle struct {
	Name  string   `json:"name"`
	Files []string `json:"files"`
	// Missing says what could not be collected, and why.
	Missing []string `json:"missing"`
}

// SupportBundle writes a tar.gz of the cluster's logs and facts, without secrets, and changes
// nothing. What is down is noted in it, and is no error. It takes five minutes at most.
func SupportBundle(ctx context.Context, file *clusterfile.Clusterfile, to io.Writer, opts Options) (*Bundle, error) {
	const surveyTime, wholeTime = 90 * time.Second, 5 * time.Minute
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	limited, cancel := context.WithTimeoutCause(ctx, wholeTime, fmt.Errorf("the bundle's time limit of %s has passed", wholeTime))
	defer cancel()
	surveying, cancel := context.WithTimeout(limited, surveyTime)
	defer cancel()

	name := file.Metadata.Name
	_, surveyErr := s.task().Observe(surveying, observe.Scope{})
	snap := s.state.Observer.Snapshot()
	record := snap.Record
	// The logs are all that is left of a cluster whose creation was rolled back.
	runLogs := support.RunLogs(s.home.Logs(), name)
	if surveyErr != nil && len(runLogs) == 0 && !snap.Exists() {
		return nil, refusal(ctx, "", surveyErr)
	}
	applied, appliedErr := record.AppliedOrEmpty()
	bundle := support.New(to, name, s.scrubber(applied))
	for _, path := range runLogs {
		bundle.AddRunLog(path)
	}
	if surveyErr != nil {
		bundle.Miss("the cluster", surveyErr)
	}
	if record == nil {
		bundle.Miss("record.json", errors.New("no master that has it can be reached"))
	} else if bundle.AddRecord(*record, applied); appliedErr != nil {
		bundle.Miss("cluster.yaml", errors.New("the record's Clusterfile does not load"))
	}
	if !errors.Is(surveyErr, ErrNoCluster) && len(snap.Nodes) > 0 {
		s.collect(limited, bundle)
	}
	manifest, err := bundle.Close()
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, &Error{Code: CodeFailed, Err: fmt.Errorf("write the bundle: %w", err)}
	}
	result := &Bundle{Name: name, Files: manifest.Files, Missing: []string{}}
	for _, gap := range manifest.Missing {
		result.Missing = append(result.Missing, gap.What+": "+gap.Why)
	}
	return result, nil
}

func (s *session) scrubber(applied *clusterfile.Clusterfile) *support.Scrubber {
	// The record does not get to say which of the operator's files are read.
	secrets := slices.Concat(support.Passwords(s.state.File), support.Written(s.state.File), support.Written(applied))
	for _, member := range s.state.Observer.Machines() {
		if member.Facts != nil {
			secrets = append(secrets, support.EnvValues(map[string]string{"http": member.Facts.Proxy["HTTP_PROXY"], "https": member.Facts.Proxy["HTTPS_PROXY"]})...)
		}
	}
	return support.NewScrubber(secrets)
}

func (s *session) collect(ctx context.Context, bundle *support.Bundle) {
	const collectors = 8
	observer := s.state.Observer
	snap, _ := observer.Inspect(ctx, s.task(), health.Inquiry()) // what there was no time for is a problem in the status
	support.AddJSON(bundle, "status.json", s.healthOf(snap))
	if snap.Authority == nil {
		bundle.Miss("api", errors.New("no master can be reached"))
	} else {
		api := observer.Machines()[slices.Index(snap.Nodes, snap.Leader)].Client
		bundle.AddAPI(ctx, api)
		for _, seen := range snap.Applications.All {
			bundle.AddApplication(ctx, api, seen)
		}
	}
	for _, node := range snap.Nodes {
		if found := node.Examination; found != nil {
			bundle.AddFacts(node.NameOrLabel(), cmp.Or(found.Facts, node.Facts))
			bundle.AddInventory(node.NameOrLabel(), found.Inventory)
		}
	}
	// Masters go first, in case time or room runs out.
	masters := slices.DeleteFunc(slices.Clone(observer.Machines()), func(m *observe.Machine) bool { return !m.Host.IsMaster() })
	workers := slices.DeleteFunc(slices.Clone(observer.Machines()), func(m *observe.Machine) bool { return m.Host.IsMaster() })
	var group errgroup.Group
	group.SetLimit(collectors)
	for _, member := range slices.Concat(masters, workers) {
		switch folder := support.NodeFolder(member.NameOrLabel()); {
		case !member.Connected:
			bundle.Miss(folder, whyUnusable(member))
		case !member.Holds():
			bundle.Miss(folder, errors.New("the host holds nothing of this cluster"))
		default:
			group.Go(func() error {
				bundle.AddNode(ctx, member.NameOrLabel(), member.Conn())
				return nil
			})
		}
	}
	_ = group.Wait() // failures are noted in the bundle
}
