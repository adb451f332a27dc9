package clusterfile

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

//go:embed types.go
var typesSource string

//go:embed types_images.go
var imageTypesSource string

// schema is the part of JSON Schema that Clusterfiles need.
type schema struct {
	Dialect              string             `json:"$schema,omitempty"`
	Title                string             `json:"title,omitempty"`
	Description          string             `json:"description,omitempty"`
	Type                 []string           `json:"type,omitempty"`
	Enum                 []string           `json:"enum,omitempty"`
	Examples             []string           `json:"examples,omitempty"`
	Pattern              string             `json:"pattern,omitempty"`
	Minimum              *int               `json:"minimum,omitempty"`
	Maximum              int                `json:"maximum,omitempty"`
	MinItems             int                `json:"minItems,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"` // false or a schema
	OneOf                []*schema          `json:"oneOf,omitempty"`
	AllOf                []*schema          `json:"allOf,omitempty"`
	If                   *schema            `json:"if,omitempty"`
	Then                 *schema            `json:"then,omitempty"`
}

// Schema returns a JSON Schema for one document of a Clusterfile, for editors.
// It covers Cluster, Config and Plugin, and lets kubeadm's kinds through unchecked.
func Schema() ([]byte, error) {
	docs, err := fieldComments()
	if err != nil {
		return nil, err
	}
	out, err := json.MarshalIndent(schema{
		Dialect:  "http://json-schema.org/draft-07/schema#",
		Title:    "Slipway Clusterfile",
		Type:     []string{"object"},
		Required: []string{"apiVersion", "kind"},
		Properties: map[string]*schema{
			"apiVersion": {Description: "apiVersion is the version of the document's format.", Examples: []string{APIVersion}},
			"kind": {
				Description: "kind is Cluster, Config, Plugin or one of kubeadm's.",
				Enum:        append([]string{kindCluster, kindConfig, kindPlugin}, kubeadm.Kinds()...),
			},
		},
		// Not a chain of if and else, at whose end the YAML language server completes nothing.
		AllOf: []*schema{
			docs.document(reflect.TypeFor[Clusterfile](), kindCluster),
			docs.document(reflect.TypeFor[Config](), kindConfig),
			docs.document(reflect.TypeFor[Plugin](), kindPlugin),
		},
	}, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("write the schema: %w", err)
	}
	return append(out, '\n'), nil
}

// comments holds the comment of each field of the types, by Type.Field.
type comments map[string]string

func fieldComments() (comments, error) {
	docs := comments{}
	for _, source := range []string{typesSource, imageTypesSource} {
		file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("read the field descriptions: %w", err)
		}
		docs.collect(file)
	}
	return docs, nil
}

func (docs comments) collect(file *ast.File) {
	var typeName string
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			typeName = node.Name.Name
		case *ast.Field:
			for _, name := range node.Names {
				docs[typeName+"."+name.Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
			}
		}
	}
}

// document applies only to documents of its kind.
func (docs comments) document(t reflect.Type, kind string) *schema {
	s := docs.object(t)
	s.Properties["apiVersion"].Enum = []string{APIVersion}
	s.Properties["kind"].Enum = []string{kind}
	return &schema{If: &schema{Required: []string{"kind"}, Properties: map[string]*schema{"kind": {Enum: []string{kind}}}}, Then: s}
}

func (docs comments) object(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, AdditionalProperties: false}
	for _, f := range fieldsOf(t) {
		property := docs.value(f.Type)
		// The comment starts with the field's Go name; the reader knows it by its key.
		property.Description = strings.Replace(docs[t.Name()+"."+f.Name], f.Name, f.key, 1)
		if f.single {
			property.Type = append(property.Type, "string")
			property.Pattern, property.Examples = property.Items.Pattern, property.Items.Examples
			if one := property.Items; one.Properties != nil {
				property.Type = append(property.Type, "object")
				property.Properties, property.Required, property.AdditionalProperties = one.Properties, one.Required, false
			}
		}
		if f.required {
			s.Required = append(s.Required, f.key)
			if property.Items != nil {
				property.MinItems = 1
			}
		} else if !f.secret {
			property.Type = append(property.Type, "null")
		}
		s.Properties[f.key] = property
	}
	switch t {
	case reflect.TypeFor[HostGroup]():
		s.OneOf = []*schema{{Required: []string{"ips"}}, {Required: []string{"container"}}}
	case reflect.TypeFor[Bastion]():
		s.Type = append(s.Type, "string")
	case reflect.TypeFor[ConfigSpec]():
		s.OneOf = []*schema{{Required: []string{"data"}}, {Required: []string{"dataDigest"}}}
	case reflect.TypeFor[PluginSpec]():
		s.Properties["type"] = &schema{Description: "type may be left out: every hook is SHELL.", Type: []string{"string", "null"}, Pattern: "^[Ss][Hh][Ee][Ll][Ll]$"}
	case reflect.TypeFor[Spec]():
		s.Properties["skipChecks"].Items.Enum = Checks()
	}
	return s
}

// value is as lenient as the decoder about quotes: around numbers, and missing from text.
func (docs comments) value(t reflect.Type) *schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch reflect.New(t).Interface().(type) {
	case *Role:
		return &schema{Type: []string{"string"}, Enum: roleNames()}
	case *CNI:
		return &schema{Type: []string{"string"}, Enum: cniNames()}
	case *Encapsulation:
		return &schema{Type: []string{"string"}, Enum: encapsulationNames()}
	case *Firewall:
		return &schema{Type: []string{"string"}, Enum: firewallNames()}
	case *Storage:
		return &schema{Type: []string{"string"}, Enum: storageNames()}
	case *RuntimeType:
		return &schema{Type: []string{"string"}, Enum: runtimeNames()}
	case *GPU:
		return &schema{Type: []string{"string"}, Enum: gpuNames()}
	case *Strategy:
		return &schema{Type: []string{"string"}, Enum: strategyNames()}
	case *Action:
		one := " *(" + strings.Join(slices.Concat(actionNames(), slices.Sorted(maps.Keys(actionAliases()))), "|") + ") *"
		return &schema{Type: []string{"string"}, Pattern: "^" + one + `(\|` + one + ")*$", Examples: actionNames()}
	case *FileMode:
		return &schema{Type: []string{"integer", "string"}, Pattern: modePattern.String(), Minimum: new(1), Maximum: 777}
	case *Swap: // to some readers a bare off is a boolean
		return &schema{Type: []string{"string", "boolean"}, Pattern: "^(off|keep)$", Examples: []string{string(SwapOff), string(SwapKeep)}}
	case *CPUs:
		return &schema{Type: []string{"number", "string"}, Pattern: cpusPattern.String()}
	case *Memory:
		return &schema{Type: []string{"integer", "string"}, Pattern: memoryPattern.String()}
	case textValue, *netip.Addr, *netip.Prefix:
		return &schema{Type: []string{"string"}}
	case *Env:
		return &schema{Type: []string{"array"}, Items: &schema{Type: []string{"string"}, Pattern: "^[A-Za-z_][A-Za-z0-9_]*="}}
	case *map[string]string:
		return &schema{Type: []string{"object"}, AdditionalProperties: &schema{Type: []string{"string", "number", "boolean", "null"}}}
	case *string:
		return &schema{Type: []string{"string", "number", "boolean"}}
	case *int:
		return &schema{Type: []string{"integer", "string"}, Pattern: "^[0-9]+$", Minimum: new(0)}
	case *uint16:
		return &schema{Type: []string{"integer", "string"}, Pattern: "^[0-9]+$", Minimum: new(1), Maximum: 65535}
	case *bool:
		return &schema{Type: []string{"boolean", "string"}, Pattern: "^(true|false|yes|no|on|off)$"}
	}
	if t.Kind() == reflect.Slice {
		return &schema{Type: []string{"array"}, Items: docs.value(t.Elem())}
	}
	return docs.object(t)
}
