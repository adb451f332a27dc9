package containers

import (
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/system"

	"github.com/slipway/slipway/internal/drivers/infra"
)

func TestOnlyAContainerThatNeverRanIsReplaced(t *testing.T) {
	for want, startedAt := range map[infra.State]time.Time{infra.Absent: {}, infra.Stopped: time.Unix(1e9, 0)} {
		fake := &fakeEngine{startedAt: startedAt, containers: []container.Summary{made(t, "demo", "demo-master-1", container.StateCreated)}}
		driver, machines, err := fake.open(t, load(t, ""))
		check(t, err)
		found, err := driver.survey(t.Context())
		check(t, err)
		check(t, driver.removeUnfinished(t.Context(), found))
		found, err = driver.survey(t.Context())
		check(t, err)
		if kept := len(found.own) == 1; machines[0].State != want || kept != (want == infra.Stopped) {
			t.Errorf("started at %s: it is %s, and kept is %t", startedAt, machines[0].State, kept)
		}
	}
}

func TestARootlessEngineIsRefused(t *testing.T) {
	for name, test := range map[string]struct {
		info    system.Info
		refused bool
	}{
		"by its option": {system.Info{SecurityOptions: []string{"name=seccomp,profile=default", "name=rootless"}}, true},
		"by its folder": {system.Info{DockerRootDir: "/home/ops/.local/share/containers/storage"}, true},
		"rootful":       {system.Info{SecurityOptions: []string{"name=userns"}, DockerRootDir: "/var/lib/containers/storage"}, false},
	} {
		_, machines, err := (&fakeEngine{info: test.info}).open(t, load(t, ""))
		check(t, err)
		if errors.Is(machines[0].Err, errRootless) != test.refused {
			t.Errorf("%s: got %v", name, machines[0].Err)
		}
	}
}

func TestANodeIsFittedToItsEngine(t *testing.T) {
	overlayOn := func(filesystem string) system.Info {
		return system.Info{Driver: "overlay2", DriverStatus: [][2]string{{"Backing Filesystem", filesystem}}, SecurityOptions: []string{"name=cgroupns"}}
	}
	links := []string{"/dev/mapper:/dev/mapper:ro"}
	for name, test := range map[string]struct {
		info   system.Info
		mounts []mount.Mount
		userns container.UsernsMode
		binds  []string
	}{
		"a usual one":         {info: overlayOn("extfs")},
		"userns-remap":        {info: system.Info{SecurityOptions: []string{"name=userns"}}, userns: "host"},
		"overlay on btrfs":    {info: overlayOn("btrfs"), binds: links},
		"the zfs driver":      {info: system.Info{Driver: "zfs"}, binds: links},
		"mounted by the user": {info: overlayOn("btrfs"), mounts: []mount.Mount{{Target: "/dev/mapper"}}},
	} {
		host := &container.HostConfig{Mounts: test.mounts}
		if fitToEngine(host, test.info); host.UsernsMode != test.userns || !slices.Equal(host.Binds, test.binds) {
			t.Errorf("%s: user namespace %q, binds %q", name, host.UsernsMode, host.Binds)
		}
	}
}

func TestStoppedNodesKeepAddressesThatTheEngineDoesNotReport(t *testing.T) {
	stopped := func(cluster, address string) container.Summary {
		summary := made(t, cluster, cluster+"-node-1", container.StateExited)
		var err error
		summary.Labels, err = nodeLabel{Container: summary.ID, Name: summary.ID, Address: netip.MustParseAddr(address)}.labels(cluster)
		check(t, err)
		return summary
	}
	fake := &fakeEngine{hasNetwork: true, containers: []container.Summary{stopped("demo", "192.0.2.2"), stopped("other", "192.0.2.3")}}
	driver, _, err := fake.open(t, load(t, ""))
	check(t, err)
	found, err := driver.survey(t.Context())
	check(t, err)
	nodes, err := driver.ensureNetwork(t.Context(), "", found)
	check(t, err)
	if address, err := nodes.reserve(); err != nil || address.String() != "192.0.2.4" {
		t.Errorf("got %s, %v", address, err)
	}
}

func TestOldPreparedImagesArePrunedByEitherLabel(t *testing.T) {
	for _, label := range []string{labelCache, labelNode} {
		fake := &fakeEngine{images: []image.Summary{{ID: "theirs"}}}
		for age, id := range []string{"a", "b", "c", "d"} {
			fake.images = append(fake.images, image.Summary{ID: id, Created: int64(10 - age), Labels: map[string]string{label: "set"}})
		}
		driver, _, err := fake.open(t, load(t, ""))
		check(t, err)
		driver.pruneCache(t.Context(), nil)
		fake.mutex.Lock()
		if !slices.EqualFunc(fake.images, []string{"theirs", "a", "b", "c"}, func(i image.Summary, id string) bool { return i.ID == id }) {
			t.Errorf("%s: left %v", label, fake.images)
		}
		fake.mutex.Unlock()
	}
}
