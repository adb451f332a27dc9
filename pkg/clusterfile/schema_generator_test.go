package clusterfile

import (
	"encoding/json"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

// DriverField is drivers.Field, which this package cannot import.
type DriverField struct {
	Description string
	Settings    map[string]string
}

// GenerateSchema makes schema.json from the types, their comments and the drivers' fields. Being in a
// test file, it sees the loader's own words and patterns, and stays out of the program.
func GenerateSchema(t *testing.T, declared map[string]DriverField) []byte {
	t.Helper()
	reflector := &jsonschema.Reflector{
		FieldNameTag: "yaml", Mapper: scalarSchema, Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true,
	}
	if err := reflector.AddGoComments(reflect.TypeFor[Spec]().PkgPath(), "."); err != nil {
		t.Fatal(err)
	}
	document := func(typ reflect.Type, kind string) *jsonschema.Schema {
		s := reflector.ReflectFromType(typ)
		s.Version, s.Description = "", ""
		applyForms(s, typ)
		s.Properties.Value("apiVersion").Enum = asAny(APIVersion)
		s.Properties.Value("kind").Enum = asAny(kind)
		ofKind := &jsonschema.Schema{Required: []string{"kind"}, Properties: jsonschema.NewProperties()}
		ofKind.Properties.Set("kind", &jsonschema.Schema{Enum: asAny(kind)})
		return &jsonschema.Schema{If: ofKind, Then: s}
	}
	root := allow(&jsonschema.Schema{
		Version: "http://json-schema.org/draft-07/schema#", Title: "Slipway Clusterfile",
		Required: []string{"apiVersion", "kind"}, Properties: jsonschema.NewProperties(),
		// Not a chain of if and else, at whose end the YAML language server completes nothing.
		AllOf: []*jsonschema.Schema{
			document(reflect.TypeFor[Clusterfile](), kindCluster),
			document(reflect.TypeFor[Config](), kindConfig),
			document(reflect.TypeFor[Plugin](), kindPlugin),
		},
	}, "object")
	root.Properties.Set("apiVersion", &jsonschema.Schema{Description: "apiVersion is the version of the document's format.", Examples: asAny(APIVersion)})
	root.Properties.Set("kind", &jsonschema.Schema{
		Description: "kind is Cluster, Config, Plugin or one of kubeadm's.",
		Enum:        asAny(append([]string{kindCluster, kindConfig, kindPlugin}, kubeadm.Kinds()...)...),
	})
	group := root.AllOf[0].Then.Properties.Value("spec").Properties.Value("hosts").Items
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		group.Properties.Set(key, declared[key].schema())
		group.OneOf = append(group.OneOf, &jsonschema.Schema{Required: []string{key}})
	}
	out, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(out, '\n')
}

func (f DriverField) schema() *jsonschema.Schema {
	s := &jsonschema.Schema{Description: f.Description, Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	add := func(key, description string, t reflect.Type) {
		s.Properties.Set(key, scalarSchema(t))
		s.Properties.Value(key).Description = description
	}
	add("count", "count is the number of nodes; 0 gives none. Default: 1.", reflect.TypeFor[int]())
	for _, key := range slices.Sorted(maps.Keys(f.Settings)) {
		add(key, f.Settings[key], reflect.TypeFor[string]())
	}
	return allow(s, "object", "null")
}

// applyForms adds to the schema of a type what the form tags of its fields say, and the decoder's special cases.
func applyForms(s *jsonschema.Schema, t reflect.Type) {
	allow(s)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Slice && s.Items != nil {
		s.Items.Description = ""
		applyForms(s.Items, t.Elem())
	}
	if s.Properties == nil {
		return
	}
	reflected := s.Properties
	s.Properties = jsonschema.NewProperties()
	for _, f := range fieldsOf(t) {
		property := reflected.Value(f.key)
		applyForms(property, f.Type)
		// The comment starts with the field's Go name; the reader knows it by its key.
		property.Description = strings.Replace(strings.Join(strings.Fields(property.Description), " "), f.Name, f.key, 1)
		if one := property.Items; f.single {
			allow(property, "string")
			property.Pattern, property.Examples = one.Pattern, one.Examples
			if one.Properties != nil {
				allow(property, "object")
				property.Properties, property.Required, property.AdditionalProperties = one.Properties, one.Required, jsonschema.FalseSchema
			}
		}
		if f.required {
			s.Required = append(s.Required, f.key)
			if property.Items != nil {
				property.MinItems = new(uint64(1))
			}
		} else if !f.secret && !f.isSwitch {
			allow(property, "null")
		}
		s.Properties.Set(f.key, property)
	}
	switch t {
	case reflect.TypeFor[HostGroup]():
		s.OneOf = []*jsonschema.Schema{{Required: []string{"ips"}}, {Required: []string{"container"}}, {Required: []string{"local"}, Properties: jsonschema.NewProperties()}}
		s.OneOf[2].Properties.Set("local", &jsonschema.Schema{Const: true})
	case reflect.TypeFor[Bastion]():
		allow(s, "string")
	case reflect.TypeFor[ConfigSpec]():
		s.OneOf = []*jsonschema.Schema{{Required: []string{"data"}}, {Required: []string{"dataDigest"}}}
	case reflect.TypeFor[PluginSpec]():
		s.Properties.Set("type", allow(&jsonschema.Schema{Description: "type may be left out: every hook is SHELL.", Pattern: "^[Ss][Hh][Ee][Ll][Ll]$"}, "string", "null"))
	case reflect.TypeFor[Spec]():
		s.Properties.Value("skipChecks").Items.Enum = asAny(Checks()...)
	}
}

// scalarSchema is as lenient as the decoder about quotes: around numbers, and missing from text.
// It leaves lists and objects to the library.
func scalarSchema(t reflect.Type) *jsonschema.Schema {
	oneOf := func(words []string) *jsonschema.Schema {
		return allow(&jsonschema.Schema{Enum: asAny(words...)}, "string")
	}
	switch reflect.New(t).Interface().(type) {
	case *Role:
		return oneOf(roleNames())
	case *CNI:
		return oneOf(cniNames())
	case *Encapsulation:
		return oneOf(encapsulationNames())
	case *Firewall:
		return oneOf(firewallNames())
	case *Storage:
		return oneOf(storageNames())
	case *RuntimeType:
		return oneOf(runtimeNames())
	case *GPU:
		return oneOf(gpuNames())
	case *Strategy:
		return oneOf(strategyNames())
	case *Action:
		one := " *(" + strings.Join(slices.Concat(actionNames(), slices.Sorted(maps.Keys(actionAliases()))), "|") + ") *"
		return allow(&jsonschema.Schema{Pattern: "^" + one + `(\|` + one + ")*$", Examples: asAny(actionNames()...)}, "string")
	case *FileMode:
		return allow(&jsonschema.Schema{Pattern: modePattern.String(), Minimum: "1", Maximum: "777"}, "integer", "string")
	case *Swap: // to some readers a bare off is a boolean
		return allow(&jsonschema.Schema{Pattern: "^(off|keep)$", Examples: asAny(string(SwapOff), string(SwapKeep))}, "string", "boolean")
	case *CPUs:
		return allow(&jsonschema.Schema{Pattern: cpusPattern.String()}, "number", "string")
	case *Memory:
		return allow(&jsonschema.Schema{Pattern: memoryPattern.String()}, "integer", "string")
	case textValue, *netip.Addr, *netip.Prefix:
		return allow(&jsonschema.Schema{}, "string")
	case *Env:
		return allow(&jsonschema.Schema{Items: allow(&jsonschema.Schema{Pattern: "^[A-Za-z_][A-Za-z0-9_]*="}, "string")}, "array")
	case *map[string]string:
		return allow(&jsonschema.Schema{AdditionalProperties: allow(&jsonschema.Schema{}, "string", "number", "boolean", "null")}, "object")
	case *string:
		return allow(&jsonschema.Schema{}, "string", "number", "boolean")
	case *int:
		return allow(&jsonschema.Schema{Pattern: "^[0-9]+$", Minimum: "0"}, "integer", "string")
	case *uint16:
		return allow(&jsonschema.Schema{Pattern: "^[0-9]+$", Minimum: "1", Maximum: "65535"}, "integer", "string")
	case *bool:
		return allow(&jsonschema.Schema{Pattern: "^(true|false|yes|no|on|off)$"}, "boolean", "string")
	}
	return nil
}

// allow adds to the types of s. The library's field has room for only one, so the list is an extra.
func allow(s *jsonschema.Schema, types ...string) *jsonschema.Schema {
	known, _ := s.Extras["type"].([]string)
	if s.Type != "" {
		known, s.Type = []string{s.Type}, ""
	}
	s.Extras = map[string]any{"type": append(known, types...)}
	return s
}

func asAny(words ...string) (all []any) {
	for _, word := range words {
		all = append(all, word)
	}
	return all
}
