// Package twin derives, from any Clusterfile, that of a cluster in containers that is as like it as can be.
package twin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Twin is a Clusterfile whose nodes are all containers.
type Twin struct {
	File *clusterfile.Clusterfile
	// Differences tell what could not be carried over.
	Differences []string
}

// Name returns the name of a cluster's twin.
func Name(cluster string) string {
	const suffix, room = "-twin", 35
	return strings.TrimRight(cluster[:min(len(cluster), room)], "-") + suffix
}

// Of returns the twin that has the settings of one file and the hosts of another, which may be the same. record, which may be nil,
// has the names of hosts that the file does not name.
func Of(settings, hosts *clusterfile.Clusterfile, record *records.Record) (*Twin, error) {
	t := &Twin{File: &clusterfile.Clusterfile{
		APIVersion: settings.APIVersion, Kind: settings.Kind, Metadata: clusterfile.Metadata{Name: Name(hosts.Metadata.Name)},
		Spec: settings.Spec, Configs: settings.Configs, Plugins: slices.Clone(settings.Plugins),
	}}
	nodes := t.chooseNodes(hosts, record)
	t.File.Spec.Hosts = nil
	for _, node := range nodes {
		t.File.Spec.Hosts = append(t.File.Spec.Hosts, t.groupOf(node, hosts.Spec.Env))
	}
	t.narrowScopes(nodes)
	t.detach()
	kubeadm, err := t.kubeadmDocuments(settings.Kubeadm())
	if err != nil {
		return nil, err
	}
	// Loading it checks the whole, and fills in the defaults of what has been taken out.
	text, err := t.File.Redacted()
	if err != nil {
		return nil, err
	}
	loaded, err := clusterfile.Load(bytes.NewReader(append(text, kubeadm...)), clusterfile.LoadOptions{Filename: "the twin's Clusterfile"})
	if err != nil {
		return nil, err
	}
	loaded.Configs, loaded.Spec.Registries = settings.Configs, settings.Spec.Registries
	t.File = loaded
	return t, nil
}

func (t *Twin) differs(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(t.Differences, line) {
		t.Differences = append(t.Differences, line)
	}
}

// detach takes out all that names a machine or an address outside.
func (t *Twin) detach() {
	spec := &t.File.Spec
	if spec.API.FloatingIP.IsValid() {
		t.differs("api.floatingIP is left out")
	}
	if spec.API.Endpoint != "" {
		t.differs("api.endpoint is left out: the nodes balance over the masters themselves")
	}
	if spec.ClusterRegistry.External != "" {
		t.differs("clusterRegistry.external is left out: the masters serve the images")
		spec.ClusterRegistry = clusterfile.ClusterRegistry{}
	}
	if balancer := spec.Addons.LoadBalancer; balancer != nil && len(balancer.Addresses) > 0 {
		t.differs("the load balancer has addresses of the twin's own network")
		spec.Addons.LoadBalancer = &clusterfile.LoadBalancer{Version: balancer.Version}
	}
	spec.API = clusterfile.API{VIP: spec.API.VIP, CertSANs: spec.API.CertSANs, StoreAdminConf: spec.API.StoreAdminConf, AuditPolicy: spec.API.AuditPolicy}
	spec.SSH, spec.Engine.Subnet, spec.Sysctls = clusterfile.SSH{}, netip.Prefix{}, nil
	// The engine passes only packets between the addresses of a sealed network.
	if spec.Network.CNI == clusterfile.CNIBuiltin {
		spec.Network.Encapsulation = clusterfile.EncapsulationVXLAN
	} else {
		t.differs("the pod network must tunnel between the twin's nodes")
	}
	if len(spec.KernelModules) > 0 {
		t.differs("kernelModules are not loaded: the nodes share this machine's kernel")
		spec.KernelModules = nil
	}
}

// narrowScopes names the twin's nodes in each scope, since they have other addresses. What applies to none of them goes.
func (t *Twin) narrowScopes(nodes []node) {
	narrow := func(scope *clusterfile.Scope, what string) (goes bool) {
		var names clusterfile.Scope
		for _, node := range nodes {
			if scope.Includes(node.Host, node.original) {
				names = append(names, node.name)
			}
		}
		if len(names) == 0 {
			t.differs("%s is for no node of the twin", what)
		} else if slices.ContainsFunc(*scope, func(entry string) bool { return entry != "master" && entry != "node" }) {
			*scope = names
		}
		return len(names) == 0
	}
	var files []clusterfile.File
	for _, file := range t.File.Spec.Files {
		if !narrow(&file.Scope, "the file "+file.To) {
			files = append(files, file)
		}
	}
	var hooks []clusterfile.Plugin
	for _, hook := range t.File.Plugins {
		if !narrow(&hook.Spec.Scope, "the hook "+hook.Metadata.Name) {
			hooks = append(hooks, hook)
		}
	}
	t.File.Spec.Files, t.File.Plugins = files, hooks
}

// kubeadmDocuments returns them without the settings that tie them to the real cluster.
func (t *Twin) kubeadmDocuments(stream []byte) (text []byte, _ error) {
	for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(stream)); ; {
		var document map[string]any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return text, nil
		} else if err != nil {
			return nil, err
		} else if document == nil {
			continue
		}
		if _, external, _ := unstructured.NestedFieldNoCopy(document, "etcd", "external"); external {
			t.differs("etcd runs on the masters, in the place of the external one")
			delete(document, "etcd")
		}
		for _, field := range [][]string{{"clusterName"}, {"controlPlaneEndpoint"}, {"localAPIEndpoint", "advertiseAddress"}} {
			unstructured.RemoveNestedField(document, field...)
		}
		encoded, err := json.Marshal(document)
		if err != nil {
			return nil, err
		}
		// Loading would take these braces, which can be only in a text, for a template.
		text = fmt.Appendf(text, "---\n%s\n", bytes.ReplaceAll(encoded, []byte("{{"), []byte(`{\u007B`)))
	}
}
