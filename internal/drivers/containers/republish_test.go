package containers

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/mount"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// livingEngine takes containers through their life. It begins with a running master, whose /var is the volume "data".
type livingEngine struct {
	mutex      sync.Mutex
	containers map[string]*container.InspectResponse
	images     []string
	hasData    bool
	// changes counts the calls that change something. After cutAt of them, if that is set, no call gets through.
	changes, cutAt int
	// refusesNew has every container fail to start but the first.
	refusesNew bool
}

func newLivingEngine(t *testing.T, settings string) *livingEngine {
	file := load(t, settings)
	host := file.Hosts()[0]
	label := nodeLabel{Container: host.Name, Name: host.Name, API: netip.MustParseAddrPort("127.0.0.1:16443"), Settings: settingsOf(t, settings)}
	options := (&Driver{spec: file.Spec}).nodeOptions(host, label, "node", &nodeNetwork{name: "slipway-demo"})
	options.HostConfig.Mounts[0].Source = "data"
	var err error
	options.Config.Labels, err = label.labels("demo")
	check(t, err)
	e := &livingEngine{containers: map[string]*container.InspectResponse{}, hasData: true}
	e.create("first", host.Name, container.CreateRequest{Config: options.Config, HostConfig: options.HostConfig})
	e.containers["first"].State = running()
	return e
}

// running began so long ago that nobody waits for the boot.
func running() *container.State {
	return &container.State{Status: container.StateRunning, Running: true, StartedAt: "2020-01-01T00:00:00Z"}
}

func (e *livingEngine) create(id, name string, request container.CreateRequest) {
	e.containers[id] = &container.InspectResponse{
		ID: id, Name: name, Config: request.Config, HostConfig: request.HostConfig,
		State:  &container.State{Status: container.StateCreated, StartedAt: "0001-01-01T00:00:00Z"},
		Mounts: []container.MountPoint{{Type: mount.TypeVolume, Name: request.HostConfig.Mounts[0].Source, Destination: "/var"}},
	}
}

func (e *livingEngine) summaries() (all []container.Summary) {
	for _, c := range e.containers {
		summary := container.Summary{ID: c.ID, Names: []string{"/" + c.Name}, Labels: c.Config.Labels, State: c.State.Status, ImageID: c.Config.Image}
		for _, port := range publishedPorts(c.HostConfig.PortBindings, netip.AddrPort{}) {
			summary.Ports = append(summary.Ports, container.PortSummary{IP: port.HostIP, PublicPort: port.HostPort, Type: port.Protocol})
		}
		all = append(all, summary)
	}
	return all
}

func (e *livingEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.cutAt > 0 && e.changes >= e.cutAt {
		http.Error(w, "cut off", http.StatusInternalServerError)
		return
	} else if r.Method != http.MethodGet {
		e.changes++
	}
	_, path, _ := strings.Cut(r.URL.Path[1:], "/")
	var answer any = struct{}{}
	switch request := r.Method + " " + path; {
	case request == "GET containers/json":
		answer = e.summaries()
	case request == "POST containers/create":
		var asked container.CreateRequest
		_ = json.NewDecoder(r.Body).Decode(&asked)
		id := fmt.Sprint("id", e.changes)
		e.create(id, r.FormValue("name"), asked)
		answer = container.CreateResponse{ID: id}
	case strings.HasPrefix(path, "containers/"):
		if answer = e.serveContainer(r, strings.TrimPrefix(path, "containers/")); answer == nil {
			http.Error(w, "port is already allocated", http.StatusInternalServerError)
			return
		}
	case request == "POST commit":
		e.images = append(e.images, filesRepository+":"+r.FormValue("tag"))
	case request == "GET images/json":
		var images []image.Summary
		for _, tag := range e.images {
			images = append(images, image.Summary{ID: tag, RepoTags: []string{tag}})
		}
		answer = images
	case strings.HasPrefix(request, "DELETE images/"):
		e.images, answer = slices.DeleteFunc(e.images, func(tag string) bool { return path == "images/"+tag }), nil
	case request == "DELETE volumes/data":
		e.hasData = false
	case request == "GET networks":
		answer = nil
	case request == "GET networks/slipway-demo":
		answer = json.RawMessage(`{"Labels": {"` + labelCluster + `": "demo"}, "IPAM": {"Config": [{"Subnet": "192.0.2.0/24"}]}}`)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// serveContainer returns nil for a call that fails.
func (e *livingEngine) serveContainer(r *http.Request, path string) any {
	name, verb, _ := strings.Cut(path, "/")
	for id, c := range e.containers {
		switch {
		case id != name && c.Name != name:
			continue
		case verb == "exec" || (verb == "start" && e.refusesNew && id != "first"):
			return nil
		case verb == "start":
			c.State = running()
		case verb == "stop":
			c.State.Status, c.State.Running = container.StateExited, false
		case verb == "rename":
			c.Name = r.FormValue("name")
		case r.Method == http.MethodDelete:
			delete(e.containers, id)
			e.hasData = e.hasData && r.FormValue("v") == ""
		}
		return c
	}
	return nil
}

type quiet struct{}

func (quiet) Await(string)               {}
func (quiet) Bytes(string, int64, int64) {}
func (quiet) Log(string)                 {}

func (e *livingEngine) apply(t *testing.T, settings string) error {
	t.Helper()
	driver, machines, err := openOn(t, e, load(t, settings))
	if check(t, err); len(machines) != 1 || machines[0].State == infra.Absent || machines[0].Err != nil || machines[0].Ports.Err != nil {
		t.Fatalf("found %+v", machines[0])
	}
	return driver.Create(t.Context(), machines, infra.Setup{Progress: quiet{}, Republish: true})
}

// want is one running container, with the data, and no image but its own.
func (e *livingEngine) want(t *testing.T, ports string) {
	t.Helper()
	all := slices.Collect(maps.Values(e.containers))
	node := all[0]
	got := fmt.Sprint(len(all), node.Name, node.State.Status, node.Mounts[0].Name, e.hasData, publishedPorts(node.HostConfig.PortBindings, netip.AddrPort{}))
	if want := fmt.Sprint(1, "demo-master-1", "running", "data", true) + " [127.0.0.1:16443:6443/tcp " + ports + "]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if slices.ContainsFunc(e.images, func(tag string) bool { return tag != node.Config.Image }) {
		t.Errorf("images are left: %v", e.images)
	}
}

const oldPorts, newPorts = `ports: ["28080:80"]`, `ports: ["28080:81", "28053:53/udp"]`

func TestAChangeOfPortsMayBeCutOffAnywhere(t *testing.T) {
	whole := newLivingEngine(t, oldPorts)
	check(t, whole.apply(t, newPorts))
	for cut := 1; cut <= whole.changes; cut++ {
		for settings, want := range map[string]string{oldPorts: "127.0.0.1:28080:80/tcp", newPorts: "127.0.0.1:28053:53/udp 127.0.0.1:28080:81/tcp", "reset": ""} {
			t.Run(fmt.Sprint(cut, settings), func(t *testing.T) {
				e := newLivingEngine(t, oldPorts)
				e.cutAt = cut
				if e.apply(t, newPorts) == nil {
					t.Fatal("the run was not cut off")
				}
				if e.cutAt = 0; settings != "reset" {
					check(t, e.apply(t, settings))
					e.want(t, want)
					return
				}
				driver, machines, err := openOn(t, e, load(t, oldPorts))
				check(t, err)
				if check(t, driver.Remove(t.Context(), machines)); len(e.containers)+len(e.images) > 0 || e.hasData {
					t.Errorf("left: %v, %v, data: %t", e.containers, e.images, e.hasData)
				}
			})
		}
	}
}

func TestANodeWhoseNewContainerDoesNotStartRunsAsBefore(t *testing.T) {
	e := newLivingEngine(t, oldPorts)
	e.refusesNew = true
	if err := e.apply(t, newPorts); err == nil || !strings.Contains(err.Error(), "keeps its container and its ports") {
		t.Errorf("got %v", err)
	}
	e.want(t, "127.0.0.1:28080:80/tcp")
}

func TestWhichNewPortsAreRefused(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	busy := listener.Addr().String()
	for _, test := range []struct{ was, now, want string }{
		{``, `ports: ["` + busy + `:80"]`, "in use on this machine"},
		{`ports: ["` + busy + `:80"]`, `ports: ["` + busy + `:81"]`, ""},
		{``, `ports: ["0.0.0.0:16443:80"]`, "taken by container demo-master-1"},
		{`autoRemove: true`, `autoRemove: true, ` + oldPorts, "cannot change with autoRemove"},
	} {
		e := newLivingEngine(t, test.was)
		_, machines, err := openOn(t, e, load(t, test.now))
		check(t, err)
		if got := machines[0].Ports; !got.Outdated || e.changes > 0 || (got.Err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(got.Err), test.want) {
			t.Errorf("from %s to %s: %+v", test.was, test.now, got)
		}
	}
}

func TestStartingANodeLeavesItsPorts(t *testing.T) {
	e := newLivingEngine(t, oldPorts)
	e.containers["first"].State = &container.State{Status: container.StateExited}
	driver, machines, err := openOn(t, e, load(t, newPorts))
	check(t, err)
	check(t, driver.Create(t.Context(), machines, infra.Setup{Progress: quiet{}}))
	e.want(t, "127.0.0.1:28080:80/tcp")
	if want := []clusterfile.Port{load(t, oldPorts).Hosts()[0].Container.Ports[0]}; !slices.Equal(machines[0].Ports.Published, want) {
		t.Errorf("published: %v", machines[0].Ports.Published)
	}
}
