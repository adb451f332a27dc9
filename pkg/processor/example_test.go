package processor_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
	"github.com/slipway/slipway/pkg/processor"
)

// Run the pipeline that makes a cluster match its Clusterfile.
func ExampleApply() {
	file, err := clusterfile.LoadFile("Clusterfile")
	if err != nil {
		log.Fatal(err)
	}
	result, err := processor.Apply(context.Background(), file, processor.Options{})
	if failure, ok := errors.AsType[*processor.Error](err); ok {
		fmt.Println(failure)
		os.Exit(int(failure.Code))
	}
	fmt.Println(result.Name, "is at", result.Endpoint)
}

// Add a phase. Like the built-in ones, it shows in a dry run and is skipped once it is done.
func ExampleApplyPhases() {
	const path = "/etc/motd"
	greet := phases.Phase{
		Name:  "Greet",
		Nodes: phases.EveryNode,
		Left: func(ctx context.Context, task *phases.Task) ([]string, error) {
			left := []string{"write " + path}
			if task.Node() == nil { // in a dry run, before the node exists
				return left, nil
			}
			err := task.Node().Run(ctx, infradriver.Command{Argv: []string{"grep", "-qF", "Managed by Slipway", path}})
			if _, differs := errors.AsType[*infradriver.CommandError](err); differs {
				return left, nil
			}
			return nil, err
		},
		Do: func(ctx context.Context, task *phases.Task) error {
			task.Step("writing " + path)
			return task.Node().WriteFiles(ctx, infradriver.NewFile(path, 0o644, []byte("Managed by Slipway\n")))
		},
	}
	file, err := clusterfile.LoadFile("Clusterfile")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := processor.Apply(context.Background(), file, processor.Options{Phases: append(processor.ApplyPhases(), greet)}); err != nil {
		log.Fatal(err)
	}
}

// parkedMachines is a Driver for machines that are switched off.
type parkedMachines struct{ names []string }

func (d *parkedMachines) Open(_ context.Context, hosts []clusterfile.Host) ([]*infradriver.Machine, error) {
	var machines []*infradriver.Machine
	for _, host := range hosts {
		machine := &infradriver.Machine{Host: host, State: infradriver.Absent, Disposable: true}
		if slices.Contains(d.names, host.Name) {
			machine.State = infradriver.Stopped
		}
		machines = append(machines, machine)
	}
	return machines, nil
}

func (d *parkedMachines) Create(context.Context, []*infradriver.Machine, infradriver.Setup) error {
	return errors.New("these machines are switched on by hand")
}

func (d *parkedMachines) Remove(_ context.Context, machines []*infradriver.Machine) error {
	for _, machine := range machines {
		d.names = slices.DeleteFunc(d.names, func(name string) bool { return name == machine.Host.Name })
	}
	return nil
}

func (d *parkedMachines) Close() error { return nil }

// Supply a driver.
func ExampleOptions_driver() {
	file, err := clusterfile.FromFlags("demo", nil, "1", "1")
	if err != nil {
		log.Fatal(err)
	}
	home, err := os.MkdirTemp("", "slipway")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)

	result, err := processor.Status(context.Background(), file, processor.Options{
		Home:   home,
		Driver: &parkedMachines{names: []string{"demo-master-1"}},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, node := range result.Nodes {
		fmt.Println(node.Name, node.Status)
	}
	// Output:
	// demo-master-1 Stopped
	// demo-node-1 Absent
}

// Watch the events of a run.
func ExampleOptions_events() {
	file, err := clusterfile.FromFlags("demo", nil, "1", "1")
	if err != nil {
		log.Fatal(err)
	}
	home, err := os.MkdirTemp("", "slipway")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)

	_, err = processor.Reset(context.Background(), file, processor.Options{
		Home:       home,
		Kubeconfig: filepath.Join(home, "kubeconfig"),
		Driver:     &parkedMachines{names: []string{"demo-master-1", "demo-node-1"}},
		Confirm:    processor.Agree,
		Events: func(event processor.Event) {
			if event.Kind == processor.EventStep {
				fmt.Printf("%s: %s\n", event.Phase, event.Message)
			}
		},
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// Remove: remove demo-master-1
	// Remove: remove demo-node-1
}
