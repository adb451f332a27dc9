package fake

import (
	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/records"
)

// AddApplication gives a running cluster one that has made the ConfigMap shop/prices, and is ready. Its files are the base's.
func (c *Cluster) AddApplication(name string) {
	c.w.t.Helper()
	c.Wanted.Images = []desired.Image{{Summary: c.Wanted.BaseImage}}
	Must(c.w.t, c.w.Store.Unpack(c.w.t.Context(), &Reporter{}, c.Wanted, c.Snapshot))
	added := &c.Wanted.Images[0]
	added.Name, added.Type, added.Digest = name, image.TypeApplication, "sha256:"+name
	payload, inputs := c.Wanted.Application(*added, c.Leader, c.Record)
	c.Record.Images = append(c.Record.Images, records.Image{
		Name: name, Digest: added.Digest, Application: true, Ran: app.Fingerprint(c.Record.UID, payload.Digest, inputs), RanVariant: payload.Digest,
	})
	key, live := kube.Key{Resource: "configmaps", Namespace: "shop", Name: "prices"}, &kube.Object{}
	live.SetKind("ConfigMap")
	c.Applications.All = []readiness.Seen{{Live: map[kube.Key]*kube.Object{key: live}, Inventory: inventory.Inventory{
		Name: inventory.NameOf(name), Current: inventory.Version{Image: name, Digest: added.Digest, Ready: true}, Complete: true,
		Objects: []inventory.Object{{Ref: kube.Ref{Key: key}, Kind: "ConfigMap", Owned: true}},
	}}}
}

// MarkRun notes in the record that one of its applications has run as the Clusterfile has it.
func (c *Cluster) MarkRun(application desired.Image) {
	payload, inputs := c.Wanted.Application(application, c.Leader, c.Record)
	for i, each := range c.Record.Images {
		if each.Name == application.Name {
			c.Record.Images[i].Ran, c.Record.Images[i].RanVariant = app.Fingerprint(c.Record.UID, payload.Digest, inputs), payload.Digest
		}
	}
}
