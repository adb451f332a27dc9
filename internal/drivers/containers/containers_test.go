package containers

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// fakeEngine lists, inspects and removes containers and images. Its only network is the cluster's own.
type fakeEngine struct {
	mutex      sync.Mutex
	containers []container.Summary
	hasNetwork bool
	info       system.Info
	images     []image.Summary
	// startedAt holds for every container that is inspected.
	startedAt time.Time
	// busy counts the calls for which a command still runs, or a removal is in progress.
	busy int
}

func (e *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	_, path, _ := strings.Cut(r.URL.Path[1:], "/")
	id, isContainer := strings.CutPrefix(path, "containers/")
	switch request := r.Method + " " + path; {
	case request == "GET containers/json":
		_ = json.NewEncoder(w).Encode(e.containers)
	case r.Method == http.MethodGet && isContainer:
		state := &container.State{Status: container.StateCreated, StartedAt: e.startedAt.Format(time.RFC3339Nano)}
		_ = json.NewEncoder(w).Encode(container.InspectResponse{State: state})
	case request == "GET exec/command/json":
		_ = json.NewEncoder(w).Encode(map[string]any{"Running": e.busy > 0, "ExitCode": 7 - e.busy})
		e.busy--
	case r.Method == http.MethodDelete && isContainer && e.busy > 0:
		e.busy--
		http.Error(w, "removal of container is already in progress", http.StatusConflict)
	case request == "GET images/json":
		_ = json.NewEncoder(w).Encode(e.images)
	case strings.HasPrefix(request, "DELETE images/"):
		e.images = slices.DeleteFunc(e.images, func(i image.Summary) bool { return path == "images/"+i.ID })
		_, _ = w.Write([]byte("[]"))
	case request == "GET networks/slipway-demo" && e.hasNetwork:
		_, _ = w.Write([]byte(`{"Labels": {"` + labelCluster + `": "demo"}, "IPAM": {"Config": [{"Subnet": "192.0.2.0/24"}]}}`))
	case r.Method == http.MethodDelete && isContainer:
		e.containers = slices.DeleteFunc(e.containers, func(c container.Summary) bool { return c.ID == id })
	case request == "GET volumes":
		_, _ = w.Write([]byte("{}"))
	case request == "GET networks" && strings.Contains(r.FormValue("filters"), labelCluster+"=demo"):
		_, _ = w.Write([]byte(`[{"Id": "net"}]`))
	case request == "DELETE networks/net":
		e.hasNetwork = false
	default:
		http.NotFound(w, r)
	}
}

func (e *fakeEngine) open(t *testing.T, file *clusterfile.Clusterfile) (*Driver, []*infra.Machine, error) {
	t.Helper()
	return openOn(t, e, file)
}

func openOn(t *testing.T, e http.Handler, file *clusterfile.Clusterfile) (*Driver, []*infra.Machine, error) {
	t.Helper()
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	host := "tcp://" + server.Listener.Addr().String()
	connection, err := client.New(client.WithHost(host), client.WithAPIVersion(client.MaxAPIVersion))
	check(t, err)
	driver := &Driver{cluster: "demo", spec: file.Spec, engine: &engine.Engine{Client: connection, Host: host}}
	if fake, ok := e.(*fakeEngine); ok {
		driver.engine.Info = fake.info
	}
	t.Cleanup(func() { check(t, driver.Close()) })
	machines, err := driver.Open(t.Context(), file.Hosts())
	return driver, machines, err
}

// made is a container as Slipway makes it for the master of load, or for another node.
func made(t *testing.T, cluster, name string, state container.ContainerState) container.Summary {
	t.Helper()
	labels, err := nodeLabel{Container: name, Name: name, Settings: settingsOf(t, "")}.labels(cluster)
	check(t, err)
	return container.Summary{ID: name, Names: []string{"/" + name}, Labels: labels, State: state}
}

func TestOpenChecksTheContainerOfEachHost(t *testing.T) {
	const name = "demo-master-1"
	for title, test := range map[string]struct {
		container      container.Summary
		settings, want string
		state          infra.State
	}{
		"absent":            {made(t, "other", "other-master-1", container.StateExited), "", "", infra.Absent},
		"stopped":           {made(t, "demo", name, container.StateExited), "", "", infra.Stopped},
		"never started":     {made(t, "demo", name, container.StateCreated), "", "", infra.Absent},
		"paused":            {made(t, "demo", name, container.StatePaused), "", "docker unpause", infra.Stopped},
		"changed":           {made(t, "demo", name, container.StateExited), "cpus: 1", "container.cpus cannot change", infra.Stopped},
		"the user's own":    {container.Summary{Names: []string{"/" + name}}, "", "is not part of this cluster", infra.Absent},
		"another cluster's": {made(t, "other", name, container.StateExited), "", "is not part of this cluster", infra.Absent},
		"too large":         {container.Summary{}, "cpus: 1, memory: 1Gi", "engine's 0\ncontainer.memory is more", infra.Absent},
		"a missing mount":   {container.Summary{}, `mounts: ["` + t.TempDir() + `/absent:/data"]`, "does not exist", infra.Absent},
	} {
		_, machines, err := (&fakeEngine{containers: []container.Summary{test.container}}).open(t, load(t, test.settings))
		check(t, err)
		got := machines[0]
		if len(machines) != 1 || got.State != test.state || (got.Err == nil) != (test.want == "") || got.Err != nil && !strings.Contains(got.Err.Error(), test.want) {
			t.Errorf("%s: %d machines; the first is %s: %v", title, len(machines), got.State, got.Err)
		}
		if errors.Is(got.Err, infra.ErrUnreachable) != (title == "paused") {
			t.Errorf("%s: wrong kind of error: %v", title, got.Err)
		}
	}
}

func TestARehearsalOpensNoRealCluster(t *testing.T) {
	for _, sealed := range []bool{false, true} {
		node := made(t, "demo", "demo-master-1", container.StateExited)
		labels, err := nodeLabel{Container: node.ID, Name: node.ID, Settings: settingsOf(t, ""), Sealed: sealed}.labels("demo")
		check(t, err)
		node.Labels = labels
		driver, _, err := (&fakeEngine{containers: []container.Summary{node}}).open(t, load(t, ""))
		check(t, err)
		driver.opts.Sealed = true
		if machines, err := driver.Open(t.Context(), nil); (err == nil) != sealed || (len(machines) == 1) != sealed {
			t.Errorf("a node that is sealed (%v) gave %d machines and %v", sealed, len(machines), err)
		}
	}
}

func TestAContainerOfANewerSlipwayIsRefused(t *testing.T) {
	newer := made(t, "demo", "demo-master-1", container.StateExited)
	newer.Labels[labelNode] = `{"format": 2, "container": "demo-master-1"}`
	if _, _, err := (&fakeEngine{containers: []container.Summary{newer}}).open(t, load(t, "")); err == nil || !strings.Contains(err.Error(), "newer Slipway") {
		t.Errorf("got %v", err)
	}
}

func TestRemoveTakesOnlyWhatIsOursAndMayBeRepeated(t *testing.T) {
	committed := made(t, "demo", "demo-master-1", container.StateExited)
	committed.ID, committed.Names = "copy", []string{"/copy"}
	fake := &fakeEngine{hasNetwork: true, busy: 2, containers: []container.Summary{
		made(t, "demo", "demo-master-1", container.StateExited), made(t, "demo", "demo-node-9", container.StateCreated),
		committed, made(t, "other", "other-master-1", container.StateExited), {ID: "theirs", Names: []string{"/demo-node-1"}},
	}}
	driver, machines, err := fake.open(t, load(t, ""))
	check(t, err)
	want := func(network bool, ids ...string) {
		t.Helper()
		fake.mutex.Lock()
		defer fake.mutex.Unlock()
		if fake.hasNetwork != network || !slices.EqualFunc(fake.containers, ids, func(c container.Summary, id string) bool { return c.ID == id }) {
			t.Errorf("network %t, containers %v, want %v", fake.hasNetwork, fake.containers, ids)
		}
	}
	check(t, driver.Remove(t.Context(), machines[1:]))
	want(true, "demo-master-1", "copy", "other-master-1", "theirs")
	for range 2 {
		check(t, driver.Remove(t.Context(), machines))
		want(false, "copy", "other-master-1", "theirs")
	}
}

func TestTheExitCodeIsReadOnceTheEngineHasIt(t *testing.T) {
	driver, _, err := (&fakeEngine{busy: 3}).open(t, load(t, ""))
	check(t, err)
	if code, err := driver.node(ownContainer{}).exitCode(t.Context(), "command"); code != 7 || err != nil {
		t.Errorf("got %d, %v", code, err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhenANodeImageIsPrepared(t *testing.T) {
	for name, test := range map[string]struct {
		demand
		usedBefore, want bool
	}{
		"a machine's first small cluster": {demand{nodes: 3, newCluster: true}, false, false},
		"its first large one":             {demand{nodes: manyNodes, newCluster: true}, false, true},
		"its second":                      {demand{nodes: 1, newCluster: true}, true, true},
		"one more node for the first":     {demand{nodes: 1}, true, false},
		"many more":                       {demand{nodes: manyNodes}, true, true},
	} {
		if got := test.worthPreparing(test.usedBefore); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	driver := &Driver{opts: infra.Options{CacheDir: t.TempDir()}}
	if uses := []bool{driver.noteUse("a"), driver.noteUse("b"), driver.noteUse("a")}; !slices.Equal(uses, []bool{false, false, true}) {
		t.Errorf("used before: %v", uses)
	}
}
