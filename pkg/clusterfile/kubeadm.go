package clusterfile

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

// completeKubeadm refuses overrides that contradict the spec, while their lines
// are still known. Those that depend on the base image have to wait for it.
func (c *Clusterfile) completeKubeadm(r *report) {
	settled := kubeadm.Settings{Docker: c.Spec.ContainerRuntime.Type == RuntimeDocker}
	if !r.failed("metadata.name") {
		settled.ClusterName = c.Metadata.Name
	}
	if !r.failed(podSubnetPath) {
		settled.PodSubnet = c.Spec.Network.PodSubnet
		if err := c.overrides.CheckPodSubnet(settled.PodSubnet); err != nil {
			r.add(podSubnetPath, "%v", err)
		}
	}
	if !r.failed(serviceSubnetPath) {
		settled.ServiceSubnet = c.Spec.Network.ServiceSubnet
	}
	if !r.failed(endpointPath) {
		settled.Endpoint = c.Spec.API.Endpoint
	}
	if !r.failed("spec.pki.validity") {
		settled.CertificateValidity = c.Spec.PKI.Validity.Duration()
	}
	r.addAll(c.overrides.Check(settled))
	var err error
	if c.overridesYAML, err = c.overrides.Marshal(); err != nil {
		r.addAt(0, "", "convert the kubeadm documents: %v", err)
	}
}

// adoptSubnet copies a subnet from the ClusterConfiguration into the spec, where
// the rest of Slipway looks for it.
func adoptSubnet(ours *string, theirs, name string, doc *yaml.Node, r *report) {
	if theirs == "" {
		return
	}
	ourPath, theirPath := "spec.network."+name, "ClusterConfiguration.networking."+name
	_, line := lookup(doc, "networking."+name)
	subnets, err := parseSubnets(theirs)
	switch {
	case err != nil:
		r.addAt(line, theirPath, "%v", err)
		r.faulty[ourPath] = true
	case *ours == "":
		*ours = theirs
		r.lines[ourPath] = line
	default:
		if own, err := parseSubnets(*ours); err == nil && !slices.Equal(own, subnets) {
			r.addAt(line, theirPath, "%s disagrees with %s, which is %s%s; set it in one place", theirs, ourPath, *ours, r.seeAlso(ourPath))
			r.faulty[ourPath] = true
		}
	}
}

// Kubeadm returns the file's kubeadm documents as a YAML stream, converted to their current versions.
func (c *Clusterfile) Kubeadm() []byte { return slices.Clone(c.overridesYAML) }
