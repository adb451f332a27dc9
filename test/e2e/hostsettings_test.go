//go:build e2e && full

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"

	"github.com/slipway/slipway/test/internal/busybox"
)

const (
	// settingsGateway is the lab's own address on the hosts' network.
	settingsGateway  = "10.77.1.1"
	settingsProxy    = "http://127.0.0.1:9"
	settingsPassword = `pull-Kx7q "it's" $HOME`
	// settingsAwkward is the name of kubelet's lock file, which may be any text.
	settingsAwkward = `/run/a  b "c" 'd' $HOME ${PATH} $$ \n %h; #e`
)

// settingsRig is a master behind ufw, and a worker behind firewalld whose SSH address no node can reach.
type settingsRig struct {
	*cluster
	master, worker               string // containers
	masterIP, workerIP, registry string
}

func TestHostSettings(t *testing.T) {
	masterSSH, workerSSH := startHosts(t, 1)[0], startHosts(t, 1, "--network", "island")[0]
	r := settingsRig{
		cluster: newCluster(t, "settings", oneMaster), master: hostContainer(masterSSH), worker: hostContainer(workerSSH),
		masterIP: masterSSH, registry: "registry.test:" + settingsServeRegistry(t),
	}
	home := os.Getenv("SLIPWAY_HOME")
	r.prepare(t)
	r.workerIP = r.must(t, "docker", "inspect", "--format", `{{(index .NetworkSettings.Networks "lab-hosts").IPAddress}}`, r.worker)
	r.rewrite(t, fmt.Sprintf(`
  ssh: {pk: %[1]q}
  network: {encapsulation: vxlan}
  firewall: open
  disableChecksumOffload: true
  sysctls: {net.core.somaxconn: 2345, net.ipv4.ip_local_port_range: 33000 60000}
  hostAliases: [{ip: 10.77.1.98, hostnames: [db.test, db]}]
  containerRuntime:
    dataRoot: /var/pods
    config: |
      [plugins."io.containerd.cri.v1.images"]
      max_concurrent_downloads = 7
  registries:
    - {host: %[2]q, ip: %[3]s, plainHTTP: true, username: puller, password: %[4]q}
    - {host: mirrored.test, mirrors: ["http://%[2]s"]}
  hosts:
    - {roles: [master], ips: [%[5]s], names: [first]}
    - roles: [node]
      ips: [%[6]s]
      names: [second]
      nodeIPs: [%[7]s]
      sysctls: {net/core/somaxconn: 3456}
      kubeletExtraArgs: {max-pods: 42, lock-file: %[8]q}
`, os.Getenv("LAB_SSH_KEY"), r.registry, settingsGateway, settingsPassword, masterSSH, workerSSH, r.workerIP, settingsAwkward))
	before := map[string]string{r.master: r.state(t, r.master), r.worker: r.state(t, r.worker)}

	first := r.try(t, r.applyArgs()...)
	first.expect(t, 0)
	t.Run("system", r.checkSystem)
	t.Run("kubelet", r.checkKubelet)
	t.Run("proxy", r.checkProxy)
	t.Run("pods", r.checkPods)

	second := r.apply(t)
	wantReady(t, second, 2)
	wantEqual(t, "changed by a second run", second.Changed, false)

	logs, err := filepath.Glob(filepath.Join(home, "logs", "*"+r.name+"*"))
	if err != nil || len(logs) == 0 {
		t.Fatalf("no logs: %v", err)
	}
	record, err := base64.StdEncoding.DecodeString(r.get(t, `{.data.record\.json}`, "secret", "slipway-record", "--namespace", "kube-system"))
	if err != nil {
		t.Fatal(err)
	}
	wantWords(t, string(record), "puller")
	// The start of the password looks the same however it is quoted.
	secret := strings.Fields(settingsPassword)[0]
	wantEqual(t, "the password is in the output or the record", strings.Contains(first.stdout+first.stderr+string(record), secret), false)
	wantEqual(t, "logs with the password", r.try(t, append([]string{"grep", "-rlF", secret}, logs...)...).expect(t, 1), "")
	for host := range before {
		wantEqual(t, "files with the password", r.on(t, host, "grep -rlF "+secret+" /etc /var/log | xargs stat -c '%a %n'"), "600 /etc/containerd/config.toml")
	}

	r.must(t, "slipway", "reset", "--yes", "-f", r.file)
	for host, state := range before {
		preWantSameLines(t, host, r.state(t, host), state)
		r.on(t, host, "test ! -e /var/pods && test ! -e /etc/containerd")
	}
}

func (r settingsRig) prepare(t *testing.T) {
	t.Helper()
	r.must(t, "docker", "network", "connect", "lab-hosts", r.worker)
	for _, host := range []string{r.master, r.worker} {
		r.on(t, host, `printf 'http_proxy=%s\nHTTPS_PROXY="%s"\nno_proxy=registry.test\n' `+settingsProxy+" "+settingsProxy+" >>/etc/environment")
		// A container inherits forwarding from the lab; a server starts without.
		r.on(t, host, "sysctl net.ipv4.ip_forward=0")
		wantWords(t, r.on(t, host, "cat /etc/resolv.conf"), "nameserver 127.")
	}
	// The second rule is one that Slipway needs too, and must leave.
	r.on(t, r.master, "ufw allow 22/tcp && ufw allow 6443/tcp && ufw --force enable")
	r.on(t, r.worker, "systemctl start firewalld && firewall-cmd --state")
}

// state lists what reset must put back. The hosts have no nft, but firewalld brings its library.
func (r settingsRig) state(t *testing.T, host string) string {
	t.Helper()
	return r.on(t, host, strings.Join([]string{
		"cat /etc/hosts /etc/environment",
		"ufw status verbose",
		"find /etc/firewalld | sort",
		`python3 -c 'import nftables; n = nftables.Nftables(); n.set_stateless_output(True); print(n.cmd("list ruleset")[1])'`,
		"sysctl net | grep -v nf_conntrack_count",
		"for link in /sys/class/net/eth*; do ethtool -k ${link##*/}; done",
	}, " && "))
}

func (r settingsRig) checkSystem(t *testing.T) {
	for _, node := range []struct{ host, link, backlog string }{{r.master, "eth0", "2345"}, {r.worker, "eth1", "3456"}} {
		on := func(line string) string { return r.on(t, node.host, line) }
		wantEqual(t, "sysctls", on("sysctl -n net.core.somaxconn net.ipv4.ip_local_port_range"), node.backlog+"\n33000\t60000")
		wantWords(t, on("getent ahostsv4 db registry.test"), "10.77.1.98", "db.test", settingsGateway+" ")
		wantWords(t, on("ethtool -k "+node.link), "tx-checksumming: off")
		wantWords(t, on("ethtool -k slipway0"), "tx-checksumming: off")
		wantWords(t, on("containerd config dump"), "max_concurrent_downloads = 7", "SystemdCgroup = true")
		on("test -d /var/pods/io.containerd.content.v1.content/blobs && test ! -e /var/lib/containerd")
	}
	wantWords(t, r.on(t, r.worker, "ethtool -k eth0"), "tx-checksumming: on")
	wantWords(t, r.on(t, r.master, "ufw status verbose"), "Status: active", "deny (incoming)", "10250/tcp")
	wantWords(t, r.on(t, r.worker, "firewall-cmd --state && firewall-cmd --info-policy slipway-in"), "running", `source address="`+r.masterIP+`" port port="10250"`)
}

// process returns the entries of a unit's cmdline or environ.
func (r settingsRig) process(t *testing.T, host, unit, file string) []string {
	t.Helper()
	return strings.Split(r.on(t, host, "cat /proc/$(systemctl show --value -p MainPID "+unit+")/"+file), "\x00")
}

func (r settingsRig) checkKubelet(t *testing.T) {
	wantEqual(t, "names, addresses and pods",
		r.get(t, `{range .items[*]}{.metadata.name} {.status.addresses[?(@.type=="InternalIP")].address} {.status.capacity.pods};{end}`, "nodes"),
		"first "+r.masterIP+" 110;second "+r.workerIP+" 42;")
	if args := r.process(t, r.worker, "kubelet", "cmdline"); !slices.Contains(args, "--lock-file="+settingsAwkward) {
		t.Errorf("%q is not among kubelet's arguments: %q", settingsAwkward, args)
	}
}

func (r settingsRig) checkProxy(t *testing.T) {
	for _, host := range []string{r.master, r.worker} {
		for _, unit := range []string{"containerd", "kubelet"} {
			env := r.process(t, host, unit, "environ")
			wantWords(t, strings.Join(env, "\n")+"\n", "HTTP_PROXY="+settingsProxy+"\n", "HTTPS_PROXY="+settingsProxy+"\n",
				"NO_PROXY=registry.test,", "apiserver.cluster.local", "100.64.0.0/14", "10.96.0.0/22", "10.77.1.0/24")
		}
	}
}

// checkPods has each node pull by one of the two names, and sends traffic through both firewalls.
func (r settingsRig) checkPods(t *testing.T) {
	pods := []struct{ name, node, image, nodePort string }{
		{"direct", "first", r.registry + "/busybox:test", "30081"}, {"mirrored", "second", "mirrored.test/busybox:test", "30082"},
	}
	for _, pod := range pods {
		r.feed(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  nodeName: %[2]s
  containers:
    - name: web
      image: %[3]s
      command: [sh, -c, "mkdir /www; echo I am %[1]s >/www/index.html; exec httpd -f -p 8080 -h /www"]
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {type: NodePort, selector: {app: %[1]s}, ports: [{port: 80, targetPort: 8080, nodePort: %[4]s}]}
`, pod.name, pod.node, pod.image, pod.nodePort), "kubectl", "apply", "-f", "-").expect(t, 0)
	}
	if got := r.try(t, "kubectl", "wait", "--for", "condition=Ready", "--timeout", "60s", "pods", "--all"); got.code != 0 {
		t.Fatal(got.stderr, r.kubectl(t, "get", "events"))
	}
	r.wantReaches(t, "direct", "mirrored")
	r.wantReaches(t, "mirrored", "direct")
	for _, pod := range pods {
		for _, node := range []string{r.masterIP, r.workerIP} {
			r.eventually(t, []string{"I am " + pod.name}, "timeout", "3", os.Getenv("LAB_BUSYBOX"), "wget", "-qO-", "http://"+node+":"+pod.nodePort)
		}
		// Only the engine's resolver, on each host's loopback, knows the names of containers.
		r.eventually(t, []string{"Address: " + r.masterIP}, "kubectl", "exec", pod.name, "--", "nslookup", "-type=a", r.master+".")
	}
}

// settingsServeRegistry starts a registry that asks for a login and holds busybox:test, and returns its port.
func settingsServeRegistry(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener := nodeImageListen(t, settingsGateway)
	address, folder := listener.Addr().String(), t.TempDir()
	must(listener.Close())
	hash, err := bcrypt.GenerateFromPassword([]byte(settingsPassword), bcrypt.MinCost)
	must(err)
	config := writeFile(t, filepath.Join(folder, "config.yml"), fmt.Sprintf(
		"version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\nauth: {htpasswd: {realm: lab, path: %q}}\n",
		folder, address, writeFile(t, filepath.Join(folder, "htpasswd"), "puller:"+string(hash)+"\n")))
	server := exec.CommandContext(t.Context(), "docker-registry", "serve", config)
	must(server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it is killed when the test ends
	shell{}.eventually(t, nil, os.Getenv("LAB_BUSYBOX"), "wget", "-qO-", "http://"+address)

	image, err := busybox.Image()
	must(err)
	ref, err := name.ParseReference(address+"/busybox:test", name.Insecure)
	must(err)
	must(remote.Write(ref, image, remote.WithAuth(&authn.Basic{Username: "puller", Password: settingsPassword})))
	if _, err := remote.Head(ref); err == nil {
		t.Fatal("the registry asks for no login")
	}
	return strings.TrimPrefix(address, settingsGateway+":")
}
