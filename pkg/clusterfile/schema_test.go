package clusterfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// schemaCheck returns a function that checks each document of a file against the schema.
func schemaCheck(t *testing.T) func(text string) error {
	t.Helper()
	data, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	source, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("clusterfile.json", source); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("clusterfile.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		docs, err := parseYAML(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, doc := range docs {
			var value any
			if err := doc.Decode(&value); err != nil {
				t.Fatal(err)
			}
			if err := compiled.Validate(value); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestSchemaAndLoaderAcceptTheSamples(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/clusterfile.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the manual has no examples")
	}
	example := readFile(t, "../../Clusterfile.example.yaml")
	uncommented := regexp.MustCompile(`(?m)^( +)# `).ReplaceAllString(example, "$1")
	samples := []string{example, uncommented, readFile(t, "testdata/full.yaml"), readFile(t, "testdata/metal.yaml"), withSpec(`ssh: {port: "22"}`, "env:")}
	samples = append(samples, withPlugin("type: shell, action: pre-install | post-uninstall, data: b"))
	for _, block := range blocks {
		samples = append(samples, block[1])
	}
	check := schemaCheck(t)
	for _, text := range samples {
		record, err := mustLoad(t, text).Redacted()
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{text, string(record)} {
			if err := check(text); err != nil {
				t.Errorf("%v\nin:\n%s", err, text)
			}
		}
	}
}

func TestSchemaRejectsMistakes(t *testing.T) {
	check := schemaCheck(t)
	for _, text := range []string{
		edited("Cluster", "Clutser"),
		edited("slipway/v1", "slipway/v2"),
		edited("name", "nmae"),
		edited("[master]", "[mastre]"),
		edited("[master]", "[]"),
		edited("container: {}", "container: {}, ips: [a]"),
		edited(", container: {}", ""),
		withSpec("netwrok: {}"),
		withSpec("network: {cni: calico}"),
		withSpec("ssh: {port: 70000}"),
		withSpec("env: [A]"),
		withSpec("ssh: {bastion: {hots: a}}"),
		withSpec("skipChecks: [clok]"),
		withSpec("storage: lokal"),
		withSpec("files: [{from: a, to: /a, mode: rwx}]"),
		withConfig("path: a"),
		withConfig("path: a, data: b, strategy: mrege"),
		withPlugin("action: pre-instal, data: b"),
		withPlugin("action: [pre-install|nope], data: b"),
		withPlugin("action: pre-install, data: b, type: LABEL"),
		withContainer("cuont: 1"),
		withContainer("memory: 2GB"),
	} {
		if check(text) == nil {
			t.Errorf("accepted:\n%s", text)
		}
	}
}

// schema is what the tests read of one.
type schema struct {
	Description    string
	Enum, Examples []string
	Items, Then    *schema
	AllOf          []*schema
	Properties     map[string]*schema
}

func parsedSchema(t *testing.T) (root schema) {
	t.Helper()
	data, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &root); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestEveryFieldIsDescribed(t *testing.T) {
	root := parsedSchema(t)
	var walk func(s *schema)
	walk = func(s *schema) {
		if s.Items != nil {
			walk(s.Items)
		}
		for _, document := range s.AllOf {
			walk(document.Then)
		}
		for key, property := range s.Properties {
			if !strings.HasPrefix(property.Description, key+" ") {
				t.Errorf("%s is described as %q", key, property.Description)
			}
			walk(property)
		}
	}
	walk(&root)
}

func TestTheSchemaOffersValues(t *testing.T) {
	root := parsedSchema(t)
	spec := root.AllOf[0].Then.Properties["spec"].Properties
	action := root.AllOf[2].Then.Properties["spec"].Properties["action"]
	for want, field := range map[string]*schema{
		"Plugin":      root.Properties["kind"],
		"slipway/v1":  root.Properties["apiVersion"],
		"keep":        spec["swap"],
		"open":        spec["firewall"],
		"machine-id":  spec["skipChecks"].Items,
		"none":        spec["network"].Properties["cni"],
		"worker":      spec["hosts"].Items.Properties["roles"].Items,
		"pre-guest":   action,
		"pre-install": action.Items,
	} {
		if offered := slices.Concat(field.Enum, field.Examples); !slices.Contains(offered, want) {
			t.Errorf("%s is not among %q", want, offered)
		}
	}
}
