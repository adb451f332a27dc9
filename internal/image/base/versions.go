package base

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

const (
	versionsFile    = "versions.yaml"
	maxVersionsSize = 64 << 10
)

var (
	kubernetesPattern = regexp.MustCompile(`^v1\.([1-9]\d{0,3})\.(0|[1-9]\d{0,3})(-[0-9A-Za-z.-]{1,64})?$`)
	tagPattern        = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	versionPattern    = regexp.MustCompile(`^[[:graph:]]{1,128}$`)
)

// Versions holds the version of each component. That of Kubernetes starts with a v.
type Versions struct {
	Kubernetes, Etcd, CoreDNS, Pause, Containerd, Runc, CNI, HAProxy string
	// These are empty if the base lacks the component. The first two may also be unknown.
	Helm, Registry, LocalPathProvisioner, Busybox, NetworkPolicies string
	// Keepalived is empty if the base lacks it.
	Keepalived string
}

type versionField struct {
	key   string
	value *string
	// pattern is narrower for a version that becomes an image's tag.
	pattern *regexp.Regexp
}

func (v *Versions) fields() []versionField {
	return []versionField{
		{"kubernetes", &v.Kubernetes, tagPattern},
		{"etcd", &v.Etcd, tagPattern},
		{"coredns", &v.CoreDNS, tagPattern},
		{"pause", &v.Pause, tagPattern},
		{"containerd", &v.Containerd, versionPattern},
		{"runc", &v.Runc, versionPattern},
		{"cni", &v.CNI, versionPattern},
		{"haproxy", &v.HAProxy, versionPattern},
	}
}

func (v *Versions) optionalFields() []versionField {
	return []versionField{
		{"helm", &v.Helm, versionPattern},
		{"registry", &v.Registry, versionPattern},
		{keepalived, &v.Keepalived, versionPattern},
		{LocalPathProvisioner, &v.LocalPathProvisioner, tagPattern},
		{Busybox, &v.Busybox, tagPattern},
		{NetworkPolicies, &v.NetworkPolicies, tagPattern},
	}
}

func (v *Versions) allFields() []versionField { return append(v.fields(), v.optionalFields()...) }

// components lists the system images of a base with these versions.
func (v *Versions) components() []string {
	components := systemComponents()
	if v.LocalPathProvisioner != "" {
		components = append(components, storageComponents()...)
	}
	if v.NetworkPolicies != "" {
		components = append(components, NetworkPolicies)
	}
	return components
}

// tag returns the tag of a component's system image.
func (v *Versions) tag(component string) string {
	for _, field := range v.allFields() {
		if field.key == component {
			return *field.value
		}
	}
	return v.Kubernetes
}

func checkKubernetes(version string) error {
	match := kubernetesPattern.FindStringSubmatch(version)
	if match == nil {
		return fmt.Errorf("%q is not a full Kubernetes version, such as v1.34.3", version)
	}
	if minor, err := strconv.Atoi(match[1]); err != nil || minor < kubeadm.OldestMinor || minor > kubeadm.NewestMinor {
		return fmt.Errorf("version %s of Kubernetes is not supported: use 1.%d to 1.%d", version, kubeadm.OldestMinor, kubeadm.NewestMinor)
	}
	return nil
}

// readVersions takes each value as text, so that 3.10 does not become 3.1.
// An optional component counts only if has finds its program.
func readVersions(path string, has func(program string) bool) (v Versions, problems []string) {
	pairs, err := readMapping(path)
	if err != nil {
		return v, []string{fileProblem(versionsFile, err)}
	}
	fields := v.allFields()
	var known, absent []string
	for _, field := range fields {
		known = append(known, field.key)
	}

	seen := map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0].Value
		switch i := slices.Index(known, key); {
		case i < 0:
			err = fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(known, ", "))
		case seen[key]:
			err = fmt.Errorf("%s is given twice", key)
		default:
			err = fields[i].set(pair[1])
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s:%d: %v", versionsFile, pair[0].Line, err))
		}
		seen[key] = true
	}
	for _, field := range v.optionalFields() {
		if !has(field.key) {
			*field.value = ""
		}
	}
	needed := known[:len(v.fields())]
	if has(LocalPathProvisioner) {
		// These versions become tags.
		needed = slices.Concat(needed, storageComponents())
	}
	if has(NetworkPolicies) {
		needed = slices.Concat(needed, []string{NetworkPolicies})
	}
	for _, key := range needed {
		if !seen[key] {
			absent = append(absent, key)
		}
	}
	if len(absent) > 0 {
		problems = append(problems, versionsFile+" has no version for "+strings.Join(absent, ", "))
	}
	return v, problems
}

func (f versionField) set(node *yaml.Node) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null" {
		return fmt.Errorf("%s needs a version, such as v1.2.3", f.key)
	}
	if !f.pattern.MatchString(node.Value) {
		return fmt.Errorf("%.40q cannot be the version of %s: use letters, digits, dots and dashes", node.Value, f.key)
	}
	*f.value = node.Value
	if f.key != "kubernetes" {
		return nil
	}
	// kubeadm puts the v in the tags that it asks for.
	*f.value = "v" + strings.TrimPrefix(node.Value, "v")
	return checkKubernetes(*f.value)
}

// readMapping returns the keys and values of a file's one YAML mapping, in turn.
func readMapping(path string) ([]*yaml.Node, error) {
	file, err := statFile(path)
	if err != nil {
		return nil, err
	}
	if file.info.Size() > maxVersionsSize {
		return nil, fmt.Errorf("larger than %d KiB", maxVersionsSize>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	var pairs []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return pairs, nil
		} else if err != nil {
			return nil, err
		}
		switch root := document.Content[0]; {
		case root.ShortTag() == "!!null":
		case root.Kind != yaml.MappingNode || pairs != nil:
			return nil, errors.New(`expected one document of lines such as "kubernetes: v1.34.3"`)
		default:
			pairs = root.Content
		}
	}
}
