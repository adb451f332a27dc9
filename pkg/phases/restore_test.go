package phases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/backup/backupfile"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const externalEtcd = `etcd: {external: {endpoints: ["https://192.0.2.9:2379"]}}`

func (w workshop) record(state *run.Cluster) *records.Record {
	w.t.Helper()
	record, err := nextRecord(state, nil, w.base)
	must(w.t, err)
	return record
}

func TestARestoreKeepsWhatTheDataDependsOn(t *testing.T) {
	w := newWorkshop(t)
	saved := w.record(w.cluster(twoNodes, ""))
	settings := func(body string) string { return kubeadmDocument("ClusterConfiguration", body) }
	for name, test := range map[string]struct{ spec, documents, onNewHosts, onTheSame string }{
		"other nodes":      {"hosts: [{roles: [master], container: {count: 3}}]", "", "", ""},
		"another endpoint": {"api: {endpoint: 'api.demo.test:6443'}, " + twoNodes, "", "", ""},
		"another disk":     {twoNodes, settings("etcd: {local: {dataDir: /srv/etcd}}"), "", "etcd is local, in /var/lib/etcd on the nodes"},
		"an external etcd": {twoNodes, settings(externalEtcd), "cannot become external", "cannot become external"},
		"another domain":   {twoNodes, settings("networking: {dnsDomain: other.test}"), "dnsDomain is cluster.local in the backup", "dnsDomain"},
		"other Services":   {"network: {serviceSubnet: 10.200.0.0/22}, " + twoNodes, "", "network.serviceSubnet", ""},
	} {
		state := w.cluster(test.spec, test.documents)
		wantError(t, name, judgeBackup(state, backupfile.Contents{Record: saved}, w.base).Err(), test.onNewHosts)
		wantError(t, name+", on the same nodes", judgeSameNodes(saved, w.record(state)).Err(), test.onTheSame)
	}
}

func TestARestoredRecordFollowsTheBackups(t *testing.T) {
	w := newWorkshop(t)
	saved := w.record(w.cluster("hosts: [{roles: [master], container: {}, names: [gone]}, {roles: [node], container: {}, names: [stays]}]", ""))
	saved.ExtraSANs, saved.Rollout = []string{"api.demo.test"}, &records.Rollout{From: "v1.33.4", Backup: "earlier.tar.gz"}
	state := w.cluster("hosts: [{roles: [master], container: {count: 2}, names: [stays, added]}]", "")
	state.Record = w.record(state)
	state.Record.Owed = []records.PendingHook{{Action: clusterfile.PostInstall, Hook: "a"}, {Action: clusterfile.PostInitHost, Hook: "b"}}
	r := &restoration{archive: &backupfile.Archive{Contents: backupfile.Contents{Record: saved}}, generation: 41}
	must(t, r.inheritRecord(t.Context(), run.NewTask(state, nil, silent{}, false)))

	got := state.Record
	stays, _ := got.Node("stays")
	added, _ := got.Node("added")
	for what, holds := range map[string]bool{
		"it is the same cluster":       got.UID == saved.UID && slices.Equal(got.ExtraSANs, saved.ExtraSANs),
		"it is the newest, and marked": got.Generation == 42 && got.Restoring,
		"a name keeps its pod range":   slices.Equal(stays.PodCIDRs, saved.Nodes[1].PodCIDRs) && !slices.Equal(added.PodCIDRs, stays.PodCIDRs),
		"only hosts' hooks are owed":   len(got.Owed) == 1 && got.Owed[0].Hook == "b",
		"the upgrade is finished off":  got.Rollout != nil && *got.Rollout == records.Rollout{},
	} {
		if !holds {
			t.Errorf("not so that %s:\n%s", what, got.Encode())
		}
	}
}

func TestANodeIsKeptOnlyForItsSuccessor(t *testing.T) {
	record := &records.Record{Nodes: []records.Node{{Name: "a", PodCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.1.0/24")}}}}
	for text, want := range map[string]bool{"a 100.64.1.0/24": true, "a": true, "a 100.64.2.0/24": false, "b 100.64.1.0/24": false} {
		var node corev1.Node
		node.Name, node.Spec.PodCIDRs = strings.Fields(text)[0], strings.Fields(text)[1:]
		if got := isSucceeded(node, record); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestClearingLeavesAnExternalEtcdsFiles(t *testing.T) {
	w := newWorkshop(t)
	for documents, want := range map[string]bool{"": true, kubeadmDocument("ClusterConfiguration", externalEtcd): false} {
		paths := membershipPaths(w.cluster(twoNodes, documents))
		for _, path := range []string{"/etc/kubernetes/pki/etcd/ca.crt", "/etc/kubernetes/pki/apiserver-etcd-client.key", "/var/lib/etcd/member"} {
			if slices.Contains(paths, path) != want {
				t.Errorf("with %q, %s is removed: %v", documents, path, !want)
			}
		}
	}
}

func TestPreflightSeesNoTraceOfTheReplacedCluster(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoNodes, "")
	master, live := state.Leader, w.record(state)
	own(master, "demo")
	gone := []string{install.KubeletConfig, run.CACertPath, install.RecordPath, revision.Path, revision.Withdrawn(staticpod.APIServer), staticpod.Etcd.Manifest()}
	kept := []string{"/usr/local/bin/kubelet", "/etc/kubernetes/pki/keys.yaml", "/etc/kubernetes/manifests/mine.yaml", "/var/lib/kubelet/pki-of-mine"}
	live.Generation = 9
	for _, path := range slices.Concat(gone, kept) {
		master.Facts.Files[path], master.Facts.Contents[path] = facts.File{}, live.Encode()
	}
	r := &restoration{}
	r.foresee(state, master)
	for _, path := range slices.Concat(gone, kept) {
		if want := slices.Contains(kept, path); master.Has(path) != want || (master.Facts.Contents[path] != nil) != want {
			t.Errorf("%s is seen: %v", path, !want)
		}
	}
	if r.generation != live.Generation || !master.Installed("demo") {
		t.Errorf("generation %d, installed: %v", r.generation, master.Installed("demo"))
	}
}

func TestMastersGetTheKeysToTheBackupsData(t *testing.T) {
	const saved = "resources: [{providers: [{aescbc: {keys: [{name: old, secret: one}]}}]}]"
	w, file := newWorkshop(t), filepath.Join(t.TempDir(), "keys.yaml")
	flag := kubeadmDocument("ClusterConfiguration", "apiServer: {extraArgs: [{name: encryption-provider-config, value: /etc/kubernetes/pki/keys.yaml}]}")
	wantError(t, "no flag", provideEncryption(w.cluster(twoNodes, ""), []byte(saved)), "is encrypted")

	state := w.cluster(twoNodes, flag)
	must(t, provideEncryption(state, []byte(saved)))
	if len(state.CopiesFor(state.Members[1])) > 0 {
		t.Error("a worker gets the keys")
	}
	reader, err := state.CopiesFor(state.Leader)[0].Open()
	must(t, err)
	if content, _ := io.ReadAll(reader); string(content) != saved {
		t.Errorf("the master gets %q", content)
	}

	for given, want := range map[string]string{saved + " # and more": "", strings.Replace(saved, "one", "two", 1): "aescbc old"} {
		must(t, os.WriteFile(file, []byte(given), 0o600))
		state := w.cluster("files: [{from: '"+file+"', to: /etc/kubernetes/pki/keys.yaml}], "+twoNodes, flag)
		wantError(t, given, provideEncryption(state, []byte(saved)), want)
	}
}

func TestNothingIsClearedUntilEveryNewNodeIsInstalled(t *testing.T) {
	waits := map[string][]string{}
	var earlier []string
	for _, phase := range (builtin{}).Restore(&backupfile.Archive{Contents: backupfile.Contents{Record: &records.Record{}}}, "", nil) {
		if waits[phase.Name] = phase.Waits; phase.Nodes != nil && waits[markName] == nil {
			earlier = append(earlier, phase.Name)
		}
	}
	if !slices.Equal(waits[markName], earlier) || !slices.Contains(waits["Clear"], markName) {
		t.Errorf("Mark waits for %q of %q, and Clear for %q", waits[markName], earlier, waits["Clear"])
	}
}

func TestSurvivingWorkersAreJudgedWithoutAMaster(t *testing.T) {
	w := newWorkshop(t)
	saved := w.record(w.cluster(twoNodes, ""))
	r := &restoration{archive: &backupfile.Archive{Contents: backupfile.Contents{Record: saved}}}
	for i, want := range []string{"cannot gain or lose the master role", ""} {
		state := w.cluster(twoNodes, "")
		if r.installedFrom(state) != nil {
			t.Error("bare hosts are held to the backup's settings")
		}
		survivor := state.Members[i]
		survivor.Facts.Contents[install.ConfigDir+"/inventory.json"] = fmt.Appendf(nil, `{"format": 1, "cluster": "demo", "uid": %q, "node": %q}`, saved.UID, survivor.Name())
		wantError(t, "as "+survivor.Name(), judgeReplaced(run.NewTask(state, nil, silent{}, false)).Err(), want)
		if r.installedFrom(state) != saved {
			t.Error("a survivor is not held to the backup's settings")
		}
	}
}

func TestWhatARestoreUndidIsOutOfDate(t *testing.T) {
	w := newWorkshop(t)
	state, later := w.cluster(twoNodes, ""), w.cluster("env: [MODE=new], "+twoNodes, "")
	saved, live := w.record(state), w.record(later)
	live.UID, state.Record = saved.UID, w.record(state)
	r := &restoration{archive: &backupfile.Archive{Contents: backupfile.Contents{Record: saved}}, live: live}
	must(t, r.inheritRecord(t.Context(), run.NewTask(state, nil, silent{}, false)))
	edit, err := history.Compare(saved.UID, state.File, later.File)
	must(t, err)
	if undone := state.Record.History.Undone(edit, history.Seen{}); len(undone) != 1 || !strings.Contains(undone[0], "MODE") {
		t.Errorf("the file from before the restore would undo %q", undone)
	}
}

// balancerNode answers with each record in turn, and fails for nil.
type balancerNode struct {
	infradriver.Node
	turns []*records.Record
	asked int
}

func (n *balancerNode) Run(_ context.Context, cmd infradriver.Command) error {
	record := n.turns[min(n.asked, len(n.turns)-1)]
	if n.asked++; record == nil {
		return errors.New("connection refused")
	}
	return json.NewEncoder(cmd.Stdout).Encode(corev1.Secret{Data: map[string][]byte{"record.json": record.Encode()}})
}

func TestTheOriginalIsFoundBehindASharedBalancer(t *testing.T) {
	original, restored := &records.Record{UID: "4f2c"}, &records.Record{UID: "4f2c", Restoring: true}
	for want, turns := range map[string][]*records.Record{"": {nil, restored}, "another copy": {restored, nil, restored, restored, original}} {
		_, err := askEndpoint(t.Context(), &balancerNode{turns: turns}, restored)
		wantError(t, fmt.Sprint(len(turns), " turns"), err, want)
	}
}

func TestABaseThatCarriesAnApplicationDoesNotRunAgain(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoNodes, "")
	both := run.Image{Summary: state.Bases.Summary()}
	both.Type = image.TypeApplication
	state.Images.Listed = []run.Image{both}
	task, saved := run.NewTask(state, nil, silent{}, false), w.record(state)
	payload, inputs, err := application(t.Context(), task, both)
	must(t, err)
	saved.Images[0].Ran, saved.Images[0].RanVariant = app.Fingerprint(saved.UID, payload.Digest, inputs), payload.Digest

	state.Record, state.Restores = w.record(state), saved
	must(t, recordImages(t.Context(), task, nil))
	r := &restoration{archive: &backupfile.Archive{Contents: backupfile.Contents{Record: saved}}}
	must(t, r.inheritRecord(t.Context(), task))
	if due := applicationsDue(state); len(due) > 0 {
		t.Errorf("%s would run over the restored data", due[0].Name)
	}
}
