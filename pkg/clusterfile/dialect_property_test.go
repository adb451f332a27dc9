package clusterfile

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// mutations calls check with copies of each fixture that change has edited. change gets the
// mappings whose keys are the names of fields.
func mutations(t *testing.T, rounds int, change func(*rand.Rand, []*yaml.Node), check func(original *Clusterfile, text string)) {
	t.Helper()
	fixtures, random := dialectFixtures(t), rand.New(rand.NewPCG(4, 6))
	for _, name := range slices.Sorted(maps.Keys(fixtures)) {
		// The encoder would spoil the quotes of an action.
		text := strings.ReplaceAll(fixtures[name], `{{ "{{ .Values.greeting }}" }}`, "hello")
		original := mustLoad(t, text)
		for range rounds {
			docs, err := parseYAML(text)
			if err != nil {
				t.Fatal(err)
			}
			change(random, fieldMappings(docs))
			changed, err := writeDocuments(docs)
			if err != nil {
				t.Fatal(err)
			}
			if check(original, string(changed)); t.Failed() {
				t.Fatalf("in:\n%s", changed)
			}
		}
	}
}

func fieldMappings(nodes []*yaml.Node) (mappings []*yaml.Node) {
	for _, n := range nodes {
		switch n.Kind {
		case yaml.SequenceNode:
			mappings = append(mappings, fieldMappings(n.Content)...)
		case yaml.MappingNode:
			mappings = append(mappings, n)
		}
		for key, value := range pairs(n) {
			if key.Value != "labels" && key.Value != "ExtraArgs" {
				mappings = append(mappings, fieldMappings([]*yaml.Node{value})...)
			}
		}
	}
	return mappings
}

func TestDialectsIgnoreTheCaseOfKeys(t *testing.T) {
	mutations(t, 15, func(random *rand.Rand, mappings []*yaml.Node) {
		for _, mapping := range mappings {
			for key := range pairs(mapping) {
				key.Value = []string{key.Value, strings.ToUpper(key.Value), strings.ToLower(key.Value)}[random.IntN(3)]
			}
		}
	}, func(original *Clusterfile, text string) {
		same(t, withoutNotices(original), withoutNotices(mustLoad(t, text)))
	})
}

func TestDialectsIgnoreNoFieldInSilence(t *testing.T) {
	var unused string
	mutations(t, 40, func(random *rand.Rand, mappings []*yaml.Node) {
		unused = fmt.Sprint("unused", random.Uint32())
		mapping := mappings[random.IntN(len(mappings))]
		mapping.Content = append(mapping.Content, textNode(unused), textNode("value"))
	}, func(original *Clusterfile, text string) {
		c := mustLoad(t, text)
		same(t, withoutNotices(original), withoutNotices(c))
		notices := strings.Join(c.Notices(), "\n")
		// One notice covers all of status.
		if !strings.Contains(notices, unused) && !strings.Contains(notices, "status: is not used") {
			t.Errorf("no notice names %s:\n%s", unused, notices)
		}
	})
}

func TestDamagedDialectsAreRefusedOrConvert(t *testing.T) {
	values := []string{"null", "''", "[]", "{}", "[[a]]", "[{a: b}]", "{a: [b]}", "[null]", "0", "-1", "x", "'|'", "true", "a=b", `"a\nb"`, "192.0.2.20", "'-'"}
	mutations(t, 120, func(random *rand.Rand, mappings []*yaml.Node) {
		for range 1 + random.IntN(2) {
			mapping := mappings[random.IntN(len(mappings))]
			value, _ := parseYAML(values[random.IntN(len(values))])
			if len(mapping.Content) > 0 {
				mapping.Content[random.IntN(len(mapping.Content))|1] = value[0]
			}
		}
	}, func(_ *Clusterfile, text string) {
		c, err := Load(strings.NewReader(text), LoadOptions{})
		if err == nil {
			convert(t, c)
			return
		}
		refusal, ok := errors.AsType[*Error](err)
		if !ok || slices.ContainsFunc(refusal.Problems, func(p Problem) bool { return p.Line < 1 || p.Line > strings.Count(text, "\n") }) {
			t.Errorf("a problem has no line of the file: %v", err)
		}
	})
}
