//go:build e2e && full

package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const sudoPassword = `0 $(s3cret) 'x' "y"`

// haCluster is three masters and two workers over SSH; its checks run in order.
type haCluster struct {
	*cluster
	masters, workers []string
}

func (c haCluster) hosts() []string { return slices.Concat(c.masters, c.workers) }

func containersOf(addresses []string) []string {
	var containers []string
	for _, address := range addresses {
		containers = append(containers, hostContainer(address))
	}
	return containers
}

func TestHighlyAvailableCluster(t *testing.T) {
	share := takeFirstTurn(t)
	hosts := startHosts(t, 6)
	bastion := hosts[5]
	c := haCluster{masters: hosts[:3], workers: hosts[3:5]}
	c.cluster = newHostCluster(t, "ha", fmt.Sprintf(`
  api: {certSANs: [k8s.e2e.test]}
  hosts:
    - {roles: [master], ips: ["%s", "%s:2222"]}
    - {roles: [master], ips: [%s], ssh: {user: ops, sudoPasswdEnv: OPS_PASSWORD, bastion: {host: %[6]s, pk: $KEY}}}
    - {roles: [node], ips: [%[4]s-%[5]s]}
`, hosts[0], hosts[1], hosts[2], hosts[3], hosts[4], bastion))
	c.env = append(c.env, "OPS_PASSWORD="+sudoPassword)
	c.on(t, hostContainer(hosts[1]), "echo Port 2222 >/etc/ssh/sshd_config.d/port.conf && systemctl restart ssh")
	c.feed(t, "ops:"+sudoPassword+"\n", "docker", "exec", "--interactive", hostContainer(hosts[2]), "sh", "-ec", `
		useradd --create-home --groups sudo ops && chpasswd && cp -r /root/.ssh /home/ops &&
			touch /home/ops/.sudo_as_admin_successful && chown -R ops /home/ops
		echo "AllowUsers ops@$0" >/etc/ssh/sshd_config.d/bastion.conf && systemctl restart ssh`, bastion).expect(t, 0)
	c.on(t, hostContainer(hosts[3]), "echo the user had this >/usr/local/bin/runc; mkdir -p /var/lib/kubelet/lost+found /srv/volume; echo precious >/srv/volume/data")
	before := map[string]string{}
	for _, host := range c.hosts() {
		before[host] = hostListing(t, host)
	}

	if !t.Run("a run killed at an etcd learner is finished by the next", c.create) {
		return
	}
	t.Run("pod traffic crosses nodes", func(t *testing.T) {
		c.must(t, "slipway", "load-image", "-f", c.file, busyboxFile(t)) // starts the registry on each master
		c.runPod(t, "client", nodeName(t, c.workers[0]), 0)
		c.runPod(t, "server", nodeName(t, c.workers[1]), 0)
		c.wantReaches(t, "client", "server")
		wantWords(t, c.kubectl(t, "--tls-server-name", "k8s.e2e.test", "get", "nodes"), "Ready")
	})
	t.Run("a second apply changes nothing", func(t *testing.T) { wantEqual(t, "changed", c.apply(t).Changed, false) })
	t.Run("no pod of a master points at another", c.checkOwnAPI)
	t.Run("exec", c.checkExec)
	share()
	t.Run("any one master can be lost", c.checkFailover)
	t.Run("the cluster returns after all hosts restart", c.checkRestart)
	t.Run("reset restores every host", func(t *testing.T) { c.checkReset(t, before) })
	t.Run("a cleaned host joins again, beside a container", func(t *testing.T) { checkMixedCluster(t, c.workers[0]) })
}

// etcdMembers asks the etcd on a master.
func (c haCluster) etcdMembers(t *testing.T, master string) (voters, learners int) {
	t.Helper()
	read := func(name string) []byte {
		return []byte(c.on(t, hostContainer(master), "cat /etc/kubernetes/pki/etcd/"+name))
	}
	certificate, err := tls.X509KeyPair(read("healthcheck-client.crt"), read("healthcheck-client.key"))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(read("ca.crt"))
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{certificate}}}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+master+":2379/v3/cluster/member/list", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	for _, member := range decode[struct{ Members []struct{ IsLearner bool } }](t, string(body)).Members {
		if member.IsLearner {
			learners++
		} else {
			voters++
		}
	}
	return voters, learners
}

func (c haCluster) create(t *testing.T) {
	// A learner that cannot talk to its peers cannot be promoted, so the kill is sure to come before that.
	cutOff := func(action string) {
		for _, master := range c.masters[1:] {
			c.on(t, hostContainer(master), "for chain in PREROUTING OUTPUT; do iptables -t raw "+action+" $chain -p tcp --dport 2380 -j DROP; done")
		}
	}
	var processes bytes.Buffer
	watcher := c.command(t, "docker", "exec", "--interactive", hostContainer(c.masters[2]), "sh", "-c", "while sleep 0.5; do ps -eww -o args; done & read -r _; kill $!")
	watcher.Stdout = &processes
	stopWatching, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		t.Fatal(err)
	}

	cutOff("-A")
	killed := c.signalAt(t, syscall.SIGKILL, []string{"Announced new etcd member"}, c.applyArgs("--debug", "--skip-check", "firewall")...)
	for _, master := range c.masters[1:] {
		c.on(t, hostContainer(master), "for pid in $(pgrep -x kubeadm); do kill -9 $pid; done; true")
	}
	cutOff("-D")
	voters, learners := c.etcdMembers(t, c.masters[0])
	wantEqual(t, "voters and learners at the kill", [2]int{voters, learners}, [2]int{1, 1})

	finished := c.try(t, c.applyArgs("--debug")...)
	wantReady(t, decodeResult(t, finished.expect(t, 0)), 5)
	voters, learners = c.etcdMembers(t, c.masters[0])
	wantEqual(t, "voters and learners", [2]int{voters, learners}, [2]int{3, 0})

	_, _ = stopWatching.Close(), watcher.Wait()
	wantWords(t, processes.String(), "kube-apiserver", "sudo")
	secret := regexp.MustCompile(`s3cret|PRIVATE KEY|LS0tLS1CRUdJT|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)
	wantEqual(t, "a secret in the logs or the process list", secret.FindString(killed.stderr+finished.stderr+processes.String()), "")
	for _, worker := range c.workers {
		wantEqual(t, "keys and credentials on a worker", c.on(t, hostContainer(worker), findCredentials), "")
	}
}

func (c haCluster) checkOwnAPI(t *testing.T) {
	for _, master := range c.masters {
		wantEqual(t, "the API's address on "+master,
			c.on(t, hostContainer(master), "cat /etc/hosts /var/lib/kubelet/pods/*/etc-hosts | grep apiserver.cluster.local | cut -d' ' -f1 | sort -u"), master)
	}
}

func (c haCluster) checkExec(t *testing.T) {
	exec := []string{"slipway", "exec", "--cluster", c.name}
	const text = `a b; $(c) 'd'`
	output := c.must(t, append(exec, "--role", "master", "--", "sh", "-c", `echo "$(id -u) $0"`, text)...)
	for _, master := range c.masters {
		wantWords(t, output, nodeName(t, master)+": 0 "+text)
	}
	wantEqual(t, "lines", strings.Count(output, "\n")+1, 3)
	type ended struct {
		Node     string
		ExitCode int
	}
	worker := nodeName(t, c.workers[1])
	failed := decode[[]ended](t, c.try(t, append(exec, "-o", "json", "--node", worker, "--", "sh", "-c", "exit 7")...).expect(t, 1))
	wantEqual(t, "results", fmt.Sprint(failed), fmt.Sprint([]ended{{worker, 7}}))
}

func (c haCluster) use(t *testing.T, master string) {
	c.kubectl(t, "config", "set-cluster", "slipway-"+c.name, "--server", "https://"+master+":6443")
	c.eventually(t, []string{"ok"}, "kubectl", "--request-timeout", "3s", "get", "--raw", "/readyz")
}

// awaitRenewals waits until each worker's kubelet has reached the API after a moment.
func (c haCluster) awaitRenewals(t *testing.T, after time.Time) {
	for _, worker := range c.workers {
		c.eventually(t, []string{"renewed"}, "sh", "-c",
			`[ "$(date -d "$(kubectl --request-timeout 3s get lease -n kube-node-lease "$0" -o jsonpath={.spec.renewTime})" +%s)" -gt "$1" ] && echo renewed`,
			nodeName(t, worker), fmt.Sprint(after.Unix()))
	}
}

func (c haCluster) checkFailover(t *testing.T) {
	for i, master := range c.masters {
		c.use(t, c.masters[(i+1)%3])
		c.must(t, "docker", "kill", hostContainer(master))
		lost := time.Now()
		service := fmt.Sprint("after-", i)
		c.eventually(t, []string{service}, "sh", "-c", `kubectl get service "$0" || kubectl expose pod server --name "$0" --port 80 --target-port 8080`, service)
		if i == 0 {
			wantWords(t, c.try(t, "slipway", "status", "-f", c.file).expect(t, 1), "Unreachable", "Ready")
		}
		// For a minute, half of all queries may go to a lost CoreDNS. The short name takes one; the full name, four.
		for _, pod := range []string{"client", "server"} {
			c.eventually(t, []string{"I am server"}, "kubectl", "exec", pod, "--", "timeout", "3", "wget", "-qO-", "http://"+service)
		}
		c.awaitRenewals(t, lost)
		c.must(t, "docker", "start", hostContainer(master))
		c.use(t, master)
	}
}

func (c haCluster) checkRestart(t *testing.T) {
	c.must(t, append([]string{"docker", "kill"}, containersOf(c.hosts())...)...)
	lost := time.Now()
	c.must(t, append([]string{"docker", "start"}, containersOf(c.hosts())...)...)
	c.use(t, c.masters[0])
	c.awaitRenewals(t, lost)
	c.runPod(t, "newcomer", nodeName(t, c.workers[1]), 0)
	c.wantReaches(t, "client", "newcomer")

	// A network restart loses routes and addresses without a reboot.
	c.on(t, hostContainer(c.workers[0]), "ip route flush proto 171; ip address delete 10.103.97.2/32 dev lo")
	c.eventually(t, []string{"10.103.97.2"}, "docker", "exec", hostContainer(c.workers[0]), "ip", "address", "show", "lo")
	c.wantReaches(t, "client", "newcomer")
}

func (c haCluster) checkReset(t *testing.T, before map[string]string) {
	away, volume := c.workers[1], hostContainer(c.workers[0])
	// Where a CSI driver would mount it. Under pods/, kubelet itself would clear it as an orphan.
	c.on(t, volume, "mkdir -p /var/lib/kubelet/plugins/claim && mount --bind /srv/volume /var/lib/kubelet/plugins/claim")
	c.on(t, hostContainer(away), "systemctl stop ssh")
	// Only the masters' record knows the host that is away, and the first reset wipes them.
	writeFile(t, c.file, strings.Replace(readFile(t, c.file), "-"+away, "", 1))
	reset := []string{"slipway", "reset", "--yes", "-f", c.file, "-o", "json"}
	var partial outcome
	c.withFrozenPod(t, volume, func() { partial = c.try(t, reset...) })
	wantEqual(t, "the host that is not clean", decode[failure](t, partial.expect(t, 1)).Error.Node, away)
	wantWords(t, partial.stderr, c.hosts()...)

	c.on(t, hostContainer(away), "systemctl start ssh")
	c.must(t, reset...)
	for _, host := range c.hosts() {
		wantSameListing(t, host, before[host])
	}
	wantEqual(t, "the volume", c.on(t, volume, "cat /srv/volume/data"), "precious")
}
