package clusterfile_test

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/internal/drivers"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func schemaWith(t *testing.T, set drivers.Set) []byte {
	t.Helper()
	fields := map[string]clusterfile.DriverField{}
	for _, declared := range set {
		if declared.Field != nil {
			fields[declared.Name] = clusterfile.DriverField(*declared.Field)
		}
	}
	return clusterfile.GenerateSchema(t, fields)
}

func TestTheSchemaIsCurrent(t *testing.T) {
	generated := schemaWith(t, drivers.BuiltIn)
	if *clusterfile.Update {
		check(t, os.WriteFile("schema.json", generated, 0o644))
	} else if embedded, _ := clusterfile.Schema(); !bytes.Equal(generated, embedded) {
		t.Error("schema.json is out of date: run `go generate ./pkg/clusterfile`")
	}
}

// sandboxes is a third driver, whose machines are the entries of a map from name to size.
type sandboxes map[string]string

func (s sandboxes) declaration() drivers.Declaration {
	return drivers.Declaration{
		Name: "sandbox",
		Field: &drivers.Field{
			Description: "sandbox makes the nodes sandboxes.",
			Settings:    map[string]string{"size": "size is small or large."},
		},
		New: func(drivers.Inputs) infradriver.Driver { return s },
		Clusters: func(context.Context) (names []string, _ error) {
			for name := range s {
				names = append(names, strings.Split(name, "-")[0])
			}
			return names, nil
		},
	}
}

func (s sandboxes) Open(_ context.Context, hosts []clusterfile.Host) (machines []*infradriver.Machine, _ error) {
	for _, host := range hosts {
		machines = append(machines, &infradriver.Machine{Host: host, Disposable: true})
	}
	return machines, nil
}

func (s sandboxes) Create(_ context.Context, machines []*infradriver.Machine, _ infradriver.Setup) error {
	for _, machine := range machines {
		s[machine.Host.Name] = machine.Host.Settings["size"]
	}
	return nil
}

func (s sandboxes) Remove(_ context.Context, machines []*infradriver.Machine) error {
	for _, machine := range machines {
		delete(s, machine.Host.Name)
	}
	return nil
}

func (sandboxes) Close() error { return nil }

func withHosts(groups string) string {
	return "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\nspec:\n  image: kubernetes:v1.34.3\n  hosts: [" + groups + "]\n"
}

func load(text string) (*clusterfile.Clusterfile, error) {
	return clusterfile.Load(strings.NewReader(text), clusterfile.LoadOptions{})
}

func TestAThirdDriverNeedsOnlyItsDeclaration(t *testing.T) {
	text := withHosts("{roles: [master], sandbox: {count: 3, size: large}}")
	if _, err := load(text); err == nil {
		t.Fatal("the field is known before it is declared")
	}
	made := sandboxes{}
	set := append(slices.Clone(drivers.BuiltIn), made.declaration())
	clusterfile.UseSchema(t, schemaWith(t, set))
	file, err := load(text)
	check(t, err)

	file, err = clusterfiles.Grown(clusterfiles.Without(file, func(h clusterfile.Host) bool { return h.Index == 1 }), "1", "1")
	check(t, err)
	record, err := file.Redacted()
	check(t, err)
	check(t, clusterfile.SchemaCheck(t)(text+"---\n"+string(record)))
	file, err = load(string(record))
	check(t, err)

	driver := set.New(file, infradriver.Options{}, logins.Sharing{})
	machines, err := driver.Open(t.Context(), file.Hosts())
	check(t, err)
	check(t, driver.Create(t.Context(), machines, infradriver.Setup{}))
	check(t, driver.Remove(t.Context(), machines[:1]))
	check(t, driver.Close())
	if diff := cmp.Diff(sandboxes{"demo-master-3": "large", "demo-master-4": "large", "demo-node-1": "large"}, made); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	// The built-in ones would ask this machine's engine.
	names, err := set[len(drivers.BuiltIn):].Clusters(t.Context())
	if err != nil || !slices.Equal(names, []string{"demo"}) {
		t.Errorf("found %q: %v", names, err)
	}
}

func TestTheFieldOfAThirdDriverIsChecked(t *testing.T) {
	clusterfile.UseSchema(t, schemaWith(t, drivers.Set{sandboxes{}.declaration()}))
	for fields, want := range map[string]string{
		"sandbux: {}":                       `did you mean "sandbox"`,
		"sandbox: {sise: large}":            `did you mean "size"`,
		"sandbox: {size: [a]}":              "must be one value",
		"sandbox: 3":                        "must hold entries",
		"sandbox: {count: some}":            "is not a whole number",
		"sandbox: {count: 0}":               "there is no master",
		"sandbox: {count: 2000000000}":      "exceeds the limit",
		"sandbox: {}, names: [a, b]":        "one name for each sandbox: 1, not 2",
		"sandbox: {}, container: {}":        "has both container and sandbox",
		"sandbox: {}, ips: [192.0.2.1]":     "has both ips and sandbox",
		"sandbox: {}, nodeIPs: [192.0.2.1]": "is for hosts under ips",
	} {
		if _, err := load(withHosts("{roles: [master], " + fields + "}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", fields, err, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
