package desired

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Reporter is told of slow work, and of what is doubtful in a Clusterfile.
type Reporter interface {
	Await(what string)
	Bytes(what string, done, total int64)
	Warn(message string)
}

// Store takes a cluster's images from the local image store, and keeps them open.
type Store struct {
	Dir, CacheDir string
	// ReadOnly writes nothing to the store, and Offline fetches nothing.
	ReadOnly, Offline bool
	// DefaultBase names the base for a Clusterfile that has none.
	DefaultBase func(context.Context) (string, error)

	images *image.Store
	mutex  sync.Mutex
	opened []*image.Payload
}

// Resolve finds a Clusterfile's images, and checks the file against them. If images are Missing that
// can be pulled, the result has little more than their names: one of them may be a patch.
func (s *Store) Resolve(ctx context.Context, report Reporter, file *clusterfile.Clusterfile) (_ *Cluster, err error) {
	c := &Cluster{File: file, bases: map[string]*base.Base{}}
	var secretsErr, copiesErr error
	c.Secrets, secretsErr = file.Secrets()
	if c.Copies, copiesErr = ReadCopies(file.Spec.Files); copiesErr == nil {
		copiesErr = convertScripts(c.Copies, file)
	}
	if err := errors.Join(secretsErr, copiesErr); err != nil {
		return nil, problem.Invalid{Err: err}
	}
	if s.images, err = image.Open(s.Dir); err != nil {
		return nil, err
	}
	if err := s.findAddons(c); err != nil {
		return c, err
	}
	if err = s.find(c); err == nil && c.baseSpelling == "" && len(c.Missing) == 0 {
		err = s.addDefaultBase(ctx, c)
	}
	if err != nil || (len(c.Missing)+len(c.MissingAddons()) > 0 && !s.ReadOnly) {
		return c, err
	}
	for i, each := range c.Images {
		if err := s.unpack(ctx, report, &c.Images[i], likeliest(each.Summary)); err != nil {
			return nil, err
		}
	}
	if err := s.loadAnyBase(ctx, report, c); err != nil {
		return nil, err
	}
	// A base that was built on to carry an application is one too.
	if c.Base.Payload != nil && len(app.Commands(c.Base.Payload, nil))+len(c.Base.Under("registry")) > 0 {
		both := Image{Summary: c.BaseImage, Spelling: c.baseSpelling}
		both.Type = image.TypeApplication
		if err := s.unpack(ctx, report, &both, likeliest(both.Summary)); err != nil {
			return nil, err
		}
		c.Images = slices.Insert(c.Images, len(c.Addons)-len(c.MissingAddons()), both)
	}
	if err := c.validate(report); err != nil {
		return c, problem.Invalid{Err: err}
	}
	return c, nil
}

// find sorts the Clusterfile's images by their types.
func (s *Store) find(c *Cluster) error {
	var problems problem.List
	for _, name := range c.File.Spec.Image {
		_, upstream := base.UpstreamVersion(name)
		switch summary, err := s.images.Stat(name); {
		case err != nil && !errors.Is(err, image.ErrNotFound):
			return err
		case ((err != nil && upstream) || summary.Type == image.TypeBase) && c.baseSpelling != "":
			problems.Addf("", "%s comes after the base image %s: a cluster has exactly one", name, cmp.Or(c.BaseImage.Name, c.baseSpelling))
		case err != nil && upstream:
			c.baseSpelling = name
			problems.Add("", s.outline(c))
		case summary.Type == image.TypeBase:
			c.baseSpelling, c.BaseImage = name, summary
		case err != nil && s.Offline:
			problems.Addf("", "image %s is not in the store, and --offline forbids pulling it: bring it with `slipway image load`", name)
		case err != nil:
			c.Missing = append(c.Missing, name)
		case summary.Type == image.TypePatch || summary.Type == image.TypeApplication:
			c.Images = append(c.Images, Image{Summary: summary, Spelling: name})
		default:
			problems.Addf("", "image %s has the type %q, which is not that of a base, a patch or an application", name, summary.Type)
		}
	}
	if c.baseSpelling == "" && len(problems) == 0 && len(c.Missing) > 0 && s.ReadOnly {
		problems.Addf("", "image %s is not in the store, and a dry run downloads nothing: get it with `slipway image pull`", c.Missing[0])
	}
	return problems.Err()
}

// Pull fetches the Missing images, for all their architectures.
func (s *Store) Pull(ctx context.Context, report Reporter, c *Cluster) error {
	client, err := remote.ForClusterfile(c.File)
	if err != nil {
		return err
	}
	var problems problem.List
	for _, name := range c.Missing {
		report.Await("pulling " + name)
		if _, err := client.Pull(ctx, s.images, name, nil, report.Bytes); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			problems.Addf("", "image %s is not in the store (see `slipway image ls`), and could not be pulled: %v", name, err)
		}
	}
	return problems.Err()
}

// Unpack adds to c the images' files for the nodes of a snapshot. The nodes that are out of sight count
// too, so that what they need stays served.
func (s *Store) Unpack(ctx context.Context, report Reporter, c *Cluster, snap *snapshot.Snapshot) error {
	architectures := map[string]bool{}
	for _, node := range snap.API.Nodes {
		architectures[node.Status.NodeInfo.Architecture] = true
	}
	for _, node := range snap.Nodes {
		if node.Facts == nil {
			continue
		}
		if architectures[node.Facts.Arch] = true; c.HasBase(node.Facts.Arch) {
			if _, err := s.Base(ctx, report, c, node.Facts.Arch); err != nil {
				return err
			}
		}
	}
	if delete(architectures, ""); len(architectures) == 0 {
		architectures[""] = true
	}
	var all []embedded.Image
	for i := range c.Images {
		each := &c.Images[i]
		for _, arch := range slices.Sorted(maps.Keys(architectures)) {
			if err := s.unpack(ctx, report, each, cmp.Or(arch, likeliest(each.Summary))); errors.Is(err, image.ErrNoPlatform) {
				continue // the plan refuses each such node that it can see
			} else if err != nil {
				return err
			}
			images, err := embedded.Read(each.Payload(arch))
			if err != nil {
				return err
			}
			all = append(all, images...)
		}
	}
	var err error
	c.Embedded, err = registry.Union(all)
	return err
}

func (s *Store) unpack(ctx context.Context, report Reporter, of *Image, arch string) error {
	if of.payloads[arch] != nil {
		return nil
	} else if of.payloads == nil {
		of.payloads = map[string]*image.Payload{}
	}
	payload, err := s.open(ctx, report, of.Name, arch)
	if err == nil {
		of.payloads[arch] = payload
	}
	return err
}

func (s *Store) open(ctx context.Context, report Reporter, name, arch string) (payload *image.Payload, err error) {
	if s.ReadOnly {
		payload, err = s.images.Peek(ctx, name, arch)
	} else {
		payload, err = s.images.Payload(ctx, name, arch, func(done, total int64) { report.Bytes("unpacking "+name, done, total) })
	}
	if err == nil {
		s.opened = append(s.opened, payload)
	}
	return payload, err
}

// Images returns the image store, which Resolve has opened.
func (s *Store) Images() *image.Store { return s.images }

// Close lets the image store collect the images again.
func (s *Store) Close() {
	for _, payload := range s.opened {
		_ = payload.Close() // only a read lock is at stake
	}
}

func likeliest(summary image.Summary) string {
	if architectures := summary.Architectures(); len(architectures) > 0 && !slices.Contains(architectures, runtime.GOARCH) {
		return architectures[0]
	}
	return runtime.GOARCH
}
