//go:build e2e && full

package e2e

import (
	"syscall"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// killPoint is where in a create slipway is killed: at the line of its log that has these words.
type killPoint struct {
	words []string
	hasCA bool
	// stuck has the worker's kubeadm stopped at the kill, so that only the next run can end it.
	stuck bool
}

// Clusters take long to make, so tests of other things start from these.
var (
	inBootstrap   = killPoint{words: []string{"master-1", "import-image", "kube-apiserver"}}
	atStartOfInit = killPoint{words: []string{"master-1", "wait for etcd"}, hasCA: true}
	atEndOfInit   = killPoint{words: []string{"Applied essential addon: CoreDNS"}, hasCA: true}
	inJoin        = killPoint{words: []string{"node-1", "[kubelet-start] Starting the kubelet"}, hasCA: true, stuck: true}
)

// applyAfterKill kills the create of a master and a worker, and has the next run finish it.
func (c *cluster) applyAfterKill(t *testing.T, at killPoint, flags ...string) processor.Result {
	t.Helper()
	master, worker := c.node("master-1"), c.node("node-1")
	c.signalAt(t, syscall.SIGKILL, at.words, append(c.applyArgs(flags...), "--debug")...).expect(t, -1)
	if at.stuck {
		// On a busy machine it may have finished by now.
		c.on(t, worker, "pkill -STOP -x kubeadm || true")
	}
	const readCA = "cat /etc/kubernetes/pki/ca.crt"
	ca := c.on(t, master, readCA+" 2>/dev/null || true")
	wantEqual(t, "a CA exists at the kill", ca != "", at.hasCA)

	result := c.apply(t, flags...)
	wantReady(t, result, 2)
	wantEqual(t, "kubeadm left running", c.on(t, worker, "pgrep -x kubeadm || true"), "")
	if ca != "" {
		wantEqual(t, "the CA", c.on(t, master, readCA), ca)
	}
	wantEqual(t, "the worker's CA", c.on(t, worker, readCA), c.on(t, master, readCA))
	wantEqual(t, "changed by a third run", c.apply(t, flags...).Changed, false)
	return result
}

func TestSignalsEndAFirstCreateCleanly(t *testing.T) {
	for signal, at := range map[syscall.Signal]string{syscall.SIGINT: "starting containers", syscall.SIGTERM: "wait for the API server"} {
		t.Run(signal.String(), func(t *testing.T) {
			c := newCluster(t, "signal", masterAndWorker)
			before := engineContents(t)
			ended := c.signalAt(t, signal, []string{at}, c.applyArgs()...)
			wantWords(t, decode[failure](t, ended.expect(t, 1)).Error.Message, "interrupted")
			wantWords(t, ended.stderr, "Run the same command again")
			wantEqual(t, "the engine", engineContents(t), before)
		})
	}
}

func TestResetFindsAHalfMadeCluster(t *testing.T) {
	c := newCluster(t, "half", masterAndWorker)
	before := engineContents(t)
	c.signalAt(t, syscall.SIGKILL, []string{"Bootstrap: started"}, c.applyArgs()...)
	// A container removed by hand leaves its volume behind.
	c.must(t, "docker", "rm", "--force", c.node("node-1"))
	c.with("SLIPWAY_HOME="+t.TempDir()).must(t, "slipway", "reset", "--yes", "--cluster", c.name)
	wantEqual(t, "the engine", engineContents(t), before)
}

func TestAFailedFirstCreate(t *testing.T) {
	const (
		settings   = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
		twoMasters = "\n  hosts: [{roles: [master], container: {count: 2}}]\n"
		tokens     = "/etc/kubernetes/pki/tokens.csv"
		withTokens = settings + "apiServer: {extraArgs: [{name: token-auth-file, value: " + tokens + "}]}\n"
	)
	c := newCluster(t, "failed", oneMaster+settings+`
apiServer: {extraArgs: [{name: no-such-flag, value: "1"}]}
etcd: {local: {extraArgs: [{name: log-level, value: warn}]}}
`)
	t.Run("is explained and removed", func(t *testing.T) {
		failed := c.applyFails(t, 1).Error
		wantEqual(t, "where", failed.Phase+" "+failed.Node, "Init "+c.node("master-1"))
		wantWords(t, failed.Message, "waiting for the API server", "unknown flag: --no-such-flag")
		wantWords(t, readFile(t, failed.Log), "--- journal", "--- etcd")
		wantEqual(t, "what is left", c.inEngine(t), "")
	})
	t.Run("can be kept, and finished with a corrected file", func(t *testing.T) {
		c.applyFails(t, 1, "--keep-on-failure")
		kept := c.inEngine(t)
		c.rewrite(t, oneMaster+withTokens)
		c.on(t, c.node("master-1"), "touch "+tokens)
		// The next run must then wait for etcd, which gives kubelet the time to read the faulty manifest.
		c.on(t, c.node("master-1"), "systemctl stop kubelet && pkill -KILL -x etcd")
		wantReady(t, c.apply(t), 1)
		wantEqual(t, "containers", c.inEngine(t), kept)
	})
	t.Run("and so can the join of a master", func(t *testing.T) {
		c.rewrite(t, twoMasters+withTokens)
		failed := c.applyFails(t, 1).Error
		wantEqual(t, "where", failed.Phase+" "+failed.Node, "JoinMasters "+c.node("master-2"))
		wantWords(t, failed.Message, tokens)
		c.rewrite(t, twoMasters)
		wantReady(t, c.apply(t, "--yes"), 2)
		c.must(t, "slipway", "status", "--cluster", c.name)
	})
}
