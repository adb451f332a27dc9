package addonimage

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	decode "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/cluster/kube"
)

// excerpt is what an add-on takes from some of a module's manifests.
type excerpt struct {
	// files is a pattern.
	files string
	kinds []string
	// prefix goes before names that another installation would also have.
	prefix string
}

func excerptsOf(source addon.Source) (all []excerpt) {
	crds := []string{"CustomResourceDefinition"}
	rights := []string{"ServiceAccount", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}
	switch source.Module {
	case addon.MetricsServerSource.Module:
		return []excerpt{{"manifests/base/rbac.yaml", rights, ""}}
	case addon.MetalLBSource.Module:
		// These CRDs need no webhook. The ConfigMap lists the interfaces on which nothing is announced.
		return []excerpt{{"config/crd/bases/*.yaml", crds, ""}, {"config/manifests/metallb-native.yaml", append(rights, "ConfigMap"), ""}}
	case addon.TraefikSource.Module:
		const dir = "docs/content/reference/dynamic-configuration/"
		return []excerpt{
			{dir + "kubernetes-crd-definition-v1.yml", crds, ""},
			{dir + "kubernetes-crd-rbac.yml", []string{"ClusterRole"}, "slipway:"},
			{dir + "kubernetes-gateway-rbac.yml", []string{"ClusterRole"}, "slipway:"},
		}
	}
	// Of Gateway API, only the kinds that Traefik serves.
	for _, resource := range []string{"gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "referencegrants", "backendtlspolicies"} {
		all = append(all, excerpt{"config/crd/standard/*_" + resource + ".yaml", crds, ""})
	}
	return all
}

// extract checks the zip file of a source against its pinned sum, and writes its excerpts below dir/upstream, a file for each object.
func extract(source addon.Source, zipped []byte, dir string) error {
	module, err := verify(source, zipped)
	if err != nil {
		return fmt.Errorf("the source of %s %s: %w", source.Module, source.Version, err)
	}
	for _, each := range excerptsOf(source) {
		objects, err := each.read(module)
		if err != nil {
			return fmt.Errorf("%s of %s: %w", each.files, source.Module, err)
		}
		for _, object := range objects {
			if err := write(object, dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func verify(source addon.Source, zipped []byte) (fs.FS, error) {
	archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		return nil, err
	}
	// A module's zip file has its files below its name, and GitHub's below the repository's.
	top := source.Module + "@" + source.Version
	if _, err := fs.Stat(archive, top); err != nil {
		top = path.Base(source.Repository) + "-" + strings.TrimPrefix(source.Version, "v")
	}
	module, err := fs.Sub(archive, top)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, each := range excerptsOf(source) {
		found, err := fs.Glob(module, each.files)
		if names = append(names, found...); err != nil {
			return nil, err
		}
	}
	sum, err := dirhash.Hash1(names, func(name string) (io.ReadCloser, error) { return module.Open(name) })
	if err == nil && sum != source.Sum {
		err = fmt.Errorf("it has the checksum %s, and not %s: get it from another source", sum, source.Sum)
	}
	return module, err
}

func (e excerpt) read(module fs.FS) (objects []*unstructured.Unstructured, _ error) {
	names, err := fs.Glob(module, e.files)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		content, err := fs.ReadFile(module, name)
		if err != nil {
			return nil, err
		}
		for decoder := decode.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
			object := &unstructured.Unstructured{}
			if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
			if slices.Contains(e.kinds, object.GetKind()) {
				object.SetName(e.prefix + object.GetName())
				objects = append(objects, object)
			}
		}
	}
	if len(objects) == 0 {
		return nil, errors.New("there is no " + strings.Join(e.kinds, " or "))
	}
	return objects, nil
}

func write(object *unstructured.Unstructured, dir string) error {
	if err := unstructured.SetNestedField(object.Object, kube.OwnerName, "metadata", "labels", kube.OwnerLabel); err != nil {
		return err
	}
	name := "rights/" + strings.ToLower(object.GetKind()) + "-" + strings.ReplaceAll(object.GetName(), ":", "-")
	if object.GetKind() == "CustomResourceDefinition" {
		name = "crds/" + object.GetName()
		delete(object.Object, "status")
	}
	content, err := yaml.Marshal(object.Object)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, "upstream", name+".yaml"), content)
}

func writeFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o600)
}
