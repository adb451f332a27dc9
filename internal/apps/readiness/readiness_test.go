package readiness

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

func parse[T any](t *testing.T, texts ...string) []T {
	all := make([]T, len(texts))
	for i, text := range texts {
		if err := yaml.Unmarshal([]byte(text), &all[i]); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func seenWith(t *testing.T, resource, manifest string) Seen {
	live := &parse[kube.Object](t, manifest)[0]
	key := kube.Key{Group: live.GroupVersionKind().Group, Resource: resource, Name: live.GetName()}
	object := inventory.Object{Ref: kube.Ref{Key: key}, Kind: live.GetKind(), Owned: true}
	return Seen{Inventory: inventory.Inventory{Objects: []inventory.Object{object}}, Live: map[kube.Key]*kube.Object{key: live}}
}

const (
	database = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, uid: set}, spec: {replicas: 1, selector: {matchLabels: {app: db}}}, status: {replicas: 1, updateRevision: new}}`
	crashing = `status: {containerStatuses: [{name: c, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3, reason: Error}}}]}`
	pending  = `spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]},
		status: {phase: Pending, conditions: [{type: PodScheduled, reason: Unschedulable, message: "Insufficient cpu. preemption: none"}]}`
)

// pod is one of the database's. Its revision is old or new.
func pod(revision, rest string) string {
	return fmt.Sprintf(`{metadata: {name: %s, creationTimestamp: "%s-01-01T00:00:00Z", labels: {app: db, controller-revision-hash: %[1]s}, ownerReferences: [{uid: set, controller: true}]}, %[3]s}`,
		revision, map[string]string{"old": "2020", "new": "2021"}[revision], strings.ReplaceAll(rest, "\t", " "))
}

func TestTheCauseIsNamed(t *testing.T) {
	claim := func(spec string) []string {
		return []string{`{metadata: {name: data, uid: claim}, status: {phase: Pending}, spec: {` + spec + `}}`}
	}
	for want, test := range map[string]struct{ pods, claims, warnings []string }{
		"pod new keeps exiting (Error, exit code 3)": {pods: []string{pod("new", crashing)}},
		"Ready: 0/1":                      {pods: []string{pod("old", crashing), pod("new", "")}},
		"cannot get the image db:9":       {pods: []string{pod("new", `status: {containerStatuses: [{image: "db:9", state: {waiting: {reason: ErrImagePull}}}]}`)}},
		"fits no node: Insufficient cpu.": {pods: []string{pod("new", pending)}, claims: claim("storageClassName: local")},
		"no default StorageClass":         {pods: []string{pod("new", pending)}, claims: claim("")},
		`no StorageClass "fast"`:          {pods: []string{pod("new", pending)}, claims: claim("storageClassName: fast")},
		"cannot bind: only ReadWriteOnce": {[]string{pod("new", pending)}, claim("storageClassName: local"), []string{`{involvedObject: {uid: claim}, reason: ProvisioningFailed, message: only ReadWriteOnce}`}},
		"refused: violates PodSecurity":   {warnings: []string{`{involvedObject: {uid: set}, reason: FailedCreate, message: violates PodSecurity}`}},
	} {
		seen := seenWith(t, "statefulsets", database)
		seen.Workloads = kube.Workloads{
			Pods: parse[corev1.Pod](t, test.pods...), Claims: parse[corev1.PersistentVolumeClaim](t, test.claims...), Warnings: parse[corev1.Event](t, test.warnings...),
			Classes: parse[storagev1.StorageClass](t, `{metadata: {name: local}, volumeBindingMode: WaitForFirstConsumer}`),
		}
		if got := fmt.Sprint(Check(seen).Waiting); !strings.Contains(got, want) || strings.Contains(got, "preemption") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhatCountsAsReady(t *testing.T) {
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: j, annotations: {%s}}, status: {startTime: "2020-01-01T00:00:00Z", %s}}`
	unused := seenWith(t, "persistentvolumeclaims", `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}`)
	unused.Claims = parse[corev1.PersistentVolumeClaim](t, `{metadata: {name: data}, spec: {storageClassName: local}, status: {phase: Pending}}`)
	unused.Classes = parse[storagev1.StorageClass](t, `{metadata: {name: local}, volumeBindingMode: WaitForFirstConsumer}`)
	gone := func(change func(*inventory.Object)) Seen {
		seen := seenWith(t, "statefulsets", database)
		change(&seen.Objects[0])
		seen.Live = nil
		return seen
	}
	for name, test := range map[string]struct {
		seen  Seen
		ready bool
	}{
		"a Job that runs":          {seenWith(t, "jobs", fmt.Sprintf(job, "", "")), false},
		"one that is done":         {seenWith(t, "jobs", fmt.Sprintf(job, "", `completionTime: "2020-01-01T00:00:01Z"`)), true},
		"a hook":                   {seenWith(t, "jobs", fmt.Sprintf(job, "helm.sh/hook: test", "")), true},
		"a claim that no pod uses": {unused, true},
		"a resource that says no":  {seenWith(t, "things", `{apiVersion: a.b/v1, kind: Thing, metadata: {name: t}, status: {conditions: [{type: Ready, status: "False"}]}}`), false},
		"a lost object":            {gone(func(*inventory.Object) {}), false},
		"a lost leftover":          {gone(func(o *inventory.Object) { o.Leftover = true }), true},
		"one that may go":          {gone(func(o *inventory.Object) { o.Optional = true }), true},
	} {
		if got := Check(test.seen); got.Ready() != test.ready {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOnlyAFailingPodOfAnOldRevisionIsStuck(t *testing.T) {
	seen := seenWith(t, "statefulsets", database)
	seen.Pods = parse[corev1.Pod](t, pod("new", crashing), pod("old", ""), pod("old", crashing))
	if got := seen.StuckPods(); len(got) != 1 || got[0] != &seen.Pods[2] {
		t.Errorf("got %v", got)
	}
}

func TestWhenWaitingIsLost(t *testing.T) {
	// Each word is a look, ten seconds after the last, with a letter for each object: a digit counts its
	// restarts, and it may be on its way (w), lack its image (i), be blocked (b) or have failed (f).
	for looks, hopelessAt := range map[string]int{
		"f": 0, "i i i": 2, "iw iw iw": 2, "b b b b": 3, "1 2 w 3": 3, "3 3 4": 2,
		"1w 2w 3w 4w 5w": -1, "1w 3w 3 3 3": -1, "1w 3w 3 3 4": 4, "bw bw bw bw b b b": -1, "i w i w i": -1,
	} {
		var patience Patience
		got := -1
		for i, look := range strings.Fields(looks) {
			var waiting []Waiting
			for j, letter := range look {
				each := Waiting{Fault: map[rune]*Fault{'i': {Kind: MissingImage}, 'b': {Kind: Blocked}, 'f': {Kind: Failed}}[letter]}
				if each.Name = strconv.Itoa(j); unicode.IsDigit(letter) {
					each.Fault = &Fault{Kind: Crashing, Restarts: letter - '0'}
				}
				waiting = append(waiting, each)
			}
			if len(patience.Hopeless(waiting, time.Unix(int64(10*i), 0))) > 0 && got < 0 {
				got = i
			}
		}
		if got != hopelessAt {
			t.Errorf("%s: lost at look %d, want %d", looks, got, hopelessAt)
		}
	}
}

func TestAContainerWithoutAProbeMustKeepRunning(t *testing.T) {
	const running = `{metadata: {name: p, uid: p}, spec: {containers: [{name: c, %s}]}, status: {containerStatuses: [{name: c, state: {running: {startedAt: "2020-01-01T00:00:00Z"}}}]}}`
	seen := seenWith(t, "pods", `{apiVersion: v1, kind: Pod, metadata: {name: p, uid: p}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`)
	for _, test := range []struct {
		probe        string
		age, waiting int
	}{{"", 1, 1}, {"", 6, 0}, {"readinessProbe: {}", 1, 0}} {
		seen.Pods = parse[corev1.Pod](t, fmt.Sprintf(running, test.probe))
		if got := seen.Unproven(time.Date(2020, 1, 1, 0, 0, test.age, 0, time.UTC)); len(got) != test.waiting {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestAPodOfItsOwnMayCrashAsOftenAsAnyOther(t *testing.T) {
	manifest := `{apiVersion: v1, kind: Pod, metadata: {name: p, uid: p}, ` + strings.Replace(crashing, "status: {", "status: {phase: Running, ", 1) + `}`
	seen := seenWith(t, "pods", manifest)
	seen.Pods = parse[corev1.Pod](t, manifest)
	if got := Check(seen).Waiting; len(got) != 1 || got[0].Fault == nil || got[0].Fault.Kind != Crashing {
		t.Errorf("got %v", got)
	}
}
