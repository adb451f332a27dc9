package containers

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	// labelCluster marks the containers, volumes and networks of a cluster.
	labelCluster = "io.slipway.cluster"
	// labelNode holds a nodeLabel.
	labelNode = "io.slipway.node"
	// labelCache marks a prepared node image.
	labelCache = "io.slipway.cache"

	nodeLabelFormat = 1

	// portsSetting is the one of a label's Settings for which a node gets a new container.
	portsSetting = "container.ports"
)

// nodeLabel is all that must be known about a container without a Clusterfile or local state.
type nodeLabel struct {
	Format int `json:"format"`
	// Container repeats the container's name. Labels are inherited through `docker commit`, so
	// they alone do not prove that a container is ours.
	Container string `json:"container"`
	// Name is empty for the scratch container of a Template.
	Name    string             `json:"name,omitempty"`
	Roles   []clusterfile.Role `json:"roles,omitempty"`
	Address netip.Addr         `json:"address,omitzero"`
	FQDN    string             `json:"fqdn,omitempty"`
	API     netip.AddrPort     `json:"api,omitzero"`
	// Sealed says that the node publishes no port, and that its API is reached through a command in it.
	Sealed bool `json:"sealed,omitempty"`
	// Settings has a digest of each setting that cannot change once the container exists.
	Settings map[string]string `json:"settings,omitempty"`
	// Volumes were taken over from an earlier container of the node, so the engine does not remove them with this one.
	Volumes []string `json:"volumes,omitempty"`
}

// ownContainer is a container that Slipway made.
type ownContainer struct {
	nodeLabel
	id, cluster string
	state       container.ContainerState
	// aside says that the container has made way for its successor.
	aside bool
}

// unused reports whether the container holds nothing, since it never ran and has no earlier one's data.
func (c ownContainer) unused() bool { return c.state == container.StateCreated && len(c.Volumes) == 0 }

// asOwn reports whether Slipway made the container, and what it noted on it.
func asOwn(summary container.Summary) (ownContainer, bool, error) {
	own := ownContainer{id: summary.ID, cluster: summary.Labels[labelCluster], state: summary.State}
	decoded := json.Unmarshal([]byte(summary.Labels[labelNode]), &own.nodeLabel) == nil
	own.aside = slices.Contains(summary.Names, "/"+own.Container+asideSuffix)
	if own.cluster == "" || !decoded || (!own.aside && !slices.Contains(summary.Names, "/"+own.Container)) {
		return ownContainer{}, false, nil
	}
	if own.Format > nodeLabelFormat {
		return own, true, fmt.Errorf("container %s was made by a newer Slipway (format %d): upgrade Slipway", own.Container, own.Format)
	}
	return own, true, nil
}

func (l nodeLabel) labels(cluster string) (map[string]string, error) {
	l.Format = nodeLabelFormat
	encoded, err := json.Marshal(l)
	return map[string]string{labelCluster: cluster, labelNode: string(encoded)}, err
}

func clusterFilter(cluster string) client.Filters {
	return client.Filters{}.Add("label", labelCluster+"="+cluster)
}

// fixedSettings digests what the engine fixes when it creates a container. Unset ones are left
// out, so that a setting added in a later release does not count as a change.
func fixedSettings(host clusterfile.Host, api clusterfile.API) map[string]string {
	spec := host.Container
	settings := map[string]string{}
	set := func(field string, isSet bool, value ...any) {
		if isSet {
			settings[field] = shortDigest(fmt.Sprintln(value...))
		}
	}
	var ports, mounts []string
	for _, port := range spec.Ports {
		ports = append(ports, fmt.Sprintln(port.HostIP, port.HostPort, port.ContainerPort, port.Protocol))
	}
	for _, mount := range spec.Mounts {
		mounts = append(mounts, fmt.Sprintln(mount.Source, mount.Target, mount.ReadOnly))
	}
	slices.Sort(ports)
	slices.Sort(mounts)
	set("container.cpus", spec.CPUs != 0, int64(spec.CPUs))
	set("container.memory", spec.Memory != 0, int64(spec.Memory))
	set("container.image", spec.Image != "", spec.Image)
	set("container.network", spec.Network != "", spec.Network)
	set("container.fqdn", spec.FQDN != "", spec.FQDN)
	set("container.autoRemove", spec.AutoRemove)
	set(portsSetting, len(ports) > 0, ports)
	set("container.mounts", len(mounts) > 0, mounts)
	set("api.listenAddress", host.IsMaster(), api.ListenAddress)
	return settings
}

// changedSettings lists, as text, the fields whose digests differ, but for the ports.
func changedSettings(was, now map[string]string) string {
	fields := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	slices.Sort(fields)
	changed := slices.DeleteFunc(slices.Compact(fields), func(field string) bool { return field == portsSetting || was[field] == now[field] })
	return strings.Join(changed, ", ")
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
