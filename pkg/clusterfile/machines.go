package clusterfile

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Machines is a group's field for a built-in driver other than those of ips and container. The
// driver makes the nodes, which are counted and named as containers are.
type Machines struct {
	// Driver is the key of the field.
	Driver string
	Count  int
	// Settings has the field's other entries, which only the driver understands.
	Settings map[string]string
}

// declaredFields has the names of the settings of each such driver. The drivers import this package,
// so it learns of them through the schema, which is generated from their declarations.
var declaredFields = sync.OnceValue(func() map[string][]string { return declaredIn(schemaJSON) })

func declaredIn(text []byte) map[string][]string {
	type schema struct {
		Items, Then *schema
		AllOf       []schema
		Properties  map[string]schema
	}
	var root schema
	if err := json.Unmarshal(text, &root); err != nil {
		panic("schema.json: " + err.Error())
	}
	ofGroup := root.AllOf[0].Then.Properties["spec"].Properties["hosts"].Items.Properties
	for _, f := range fieldsOf(reflect.TypeFor[HostGroup]()) {
		delete(ofGroup, f.key)
	}
	declared := map[string][]string{}
	for driver, field := range ofGroup {
		delete(field.Properties, "count")
		declared[driver] = slices.Sorted(maps.Keys(field.Properties))
	}
	return declared
}

// machinesFields returns the keys that decode into [HostGroup.Machines].
func machinesFields() (fields []field) {
	target, _ := reflect.TypeFor[HostGroup]().FieldByName("Machines")
	for _, driver := range slices.Sorted(maps.Keys(declaredFields())) {
		fields = append(fields, field{StructField: target, key: driver})
	}
	return fields
}

func (d decoder) machines(n *yaml.Node, m *Machines, path string) {
	m.Driver, m.Count = path[strings.LastIndex(path, ".")+1:], 1
	var entries map[string]string
	d.textMap(n, &entries, path)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var err error
		if known := declaredFields()[m.Driver]; key == "count" {
			m.Count, err = parseCount(entries[key])
		} else if !slices.Contains(known, key) {
			err = unknown("field", key, append([]string{"count"}, known...))
		}
		if err != nil {
			d.addAt(d.line(labelPath(path, key)), child(path, key), "%v", err)
			d.faulty[child(path, key)] = true
		}
	}
	delete(entries, "count")
	m.Settings = entries
}

func (e encoder) hostGroup(g HostGroup) *yaml.Node {
	mapping := e.object(reflect.ValueOf(g))
	if m := g.Machines; m != nil {
		entries := e.value(reflect.ValueOf(m.Settings))
		entries.Content = append(entries.Content, textNode("count"), e.value(reflect.ValueOf(m.Count)))
		mapping.Content = append(mapping.Content, textNode(m.Driver), entries)
	}
	return mapping
}
