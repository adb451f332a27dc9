//go:build e2e && full

package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/phases"
	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/busybox"
)

// The lab has no GPU and no cri-dockerd. The scripts in testdata/runtimes stand in for their
// programs, and write down their calls in these files.
const (
	installerCalls  = "/var/log/nvidia-installer.calls"
	runtimeCalls    = "/var/log/nvidia-container-runtime.calls"
	criDockerdCalls = "/var/log/cri-dockerd.calls"
)

func nvidiaStandIns() map[string]string {
	const standIn = "testdata/runtimes/nvidia-tool.sh"
	return map[string]string{
		"nvidia/driver.run":                        "testdata/runtimes/nvidia-installer.sh",
		"nvidia/bin/nvidia-container-runtime":      "testdata/runtimes/nvidia-container-runtime.sh",
		"nvidia/bin/nvidia-container-runtime-hook": standIn,
		"nvidia/bin/nvidia-container-cli":          standIn,
		"nvidia/bin/nvidia-ctk":                    standIn,
		"nvidia/lib/libnvidia-container.so.1":      standIn,
		"nvidia/lib/libnvidia-container-go.so.1":   standIn,
	}
}

// withRuntimePatch builds a patch image of this machine's files, given by their paths in the
// image, and returns the line of a spec that uses it.
func withRuntimePatch(t *testing.T, name string, files map[string]string) string {
	t.Helper()
	dir, tag := t.TempDir(), "e2e/"+name+":1"
	kubefile := "FROM scratch\nLABEL slipway.type=patch\nCOPY nvidia nvidia\n"
	if files["docker/dockerd"] != "" {
		kubefile += "COPY docker docker\n"
	}
	writeFile(t, filepath.Join(dir, "Kubefile"), kubefile)
	for inImage, source := range files {
		writeFile(t, filepath.Join(dir, inImage), readFile(t, source))
	}
	shell{}.must(t, "slipway", "image", "build", "-t", tag, dir)
	t.Cleanup(func() { shell{}.must(t, "slipway", "image", "rm", tag) })
	return "\n  image: [kubernetes:v1.34.3, " + tag + "]"
}

// bootstrap applies the file as far as Bootstrap, and returns the changes that it announced.
func (c *cluster) bootstrap(t *testing.T) (steps []string) {
	t.Helper()
	file, err := clusterfile.LoadFile(c.file)
	if err != nil {
		t.Fatal(err)
	}
	errFarEnough := errors.New("far enough")
	pipeline := processor.ApplyPhases()
	pipeline = append(pipeline[:1+slices.IndexFunc(pipeline, func(p phases.Phase) bool { return p.Name == "Bootstrap" })],
		phases.Phase{Name: "Stop", Left: func(context.Context, *phases.Task) ([]string, error) { return nil, errFarEnough }})
	_, err = processor.Apply(t.Context(), file, processor.Options{Phases: pipeline, Kubeconfig: c.kubeconfig, Offline: true, Events: func(event processor.Event) {
		if event.Kind == processor.EventStep {
			steps = append(steps, event.Message)
		}
	}})
	if !errors.Is(err, errFarEnough) {
		t.Fatalf("after %q: %v", steps, err)
	}
	return steps
}

func TestDockerRuntime(t *testing.T) {
	address := startHosts(t, 1)[0]
	host := hostContainer(address)
	hosts := "\n  hosts: [{roles: [master], ips: [" + address + "], gpu: nvidia}]\n"
	c := newHostCluster(t, "docker", "\n  containerRuntime: {type: docker}"+hosts)
	// The host's owner has installed a driver.
	c.feed(t, readFile(t, "testdata/runtimes/nvidia-installer.sh"), "docker", "exec", "--interactive", host, "sh").expect(t, 0)
	c.on(t, host, "rm "+installerCalls)
	// iptables makes a built-in chain when it is first used, and has no way to remove one.
	c.on(t, host, "iptables -t nat -A PREROUTING && iptables -t nat -D PREROUTING")
	before := hostListing(t, address)

	refused := c.applyFails(t, 2).Error
	wantEqual(t, "the phase that misses the payload", refused.Phase, "Check")
	wantWords(t, refused.Message, "docker/dockerd", "docker/cri-dockerd", "nvidia/bin/nvidia-container-runtime", "patch image")
	wantSameListing(t, address, before)

	files := nvidiaStandIns()
	files["docker/cri-dockerd"] = "testdata/runtimes/cri-dockerd.sh"
	for _, program := range []string{"dockerd", "docker", "docker-proxy"} {
		path, err := exec.LookPath(program)
		if err != nil {
			path = "/usr/sbin/" + program // not on every user's PATH
		}
		files["docker/"+program] = path
	}
	images := withRuntimePatch(t, "docker", files)
	rewrite := func(args string) {
		c.rewrite(t, images+"\n  ssh: {pk: "+os.Getenv("LAB_SSH_KEY")+`}
  env: [HTTPS_PROXY=http://127.0.0.1:3128]
  containerRuntime: {type: docker, dataRoot: /var/data/docker, dockerArgs: [`+args+`]}
  registries:
    - {host: "plain.test:5000", ip: 127.0.0.1, plainHTTP: true, username: ops, password: hunter2}
    - {host: docker.io, mirrors: ["http://127.0.0.1:5002"]}`+hosts)
	}
	const label = `note=two  words, "100%" $HOME %n \ 'x'`
	labelArg := "'--label=" + strings.ReplaceAll(label, "'", "''") + "'"
	rewrite(labelArg)

	c.on(t, host, "install /dev/null /usr/bin/dockerd")
	wantWords(t, c.applyFails(t, 3).Error.Message, "dockerd that Slipway did not install")
	c.on(t, host, "rm /usr/bin/dockerd")

	c.bootstrap(t)
	info := func(format string) string {
		return c.must(t, "docker", "exec", host, "docker", "info", "--format", format)
	}
	wantEqual(t, "Docker's settings", info("{{.CgroupDriver}} {{.DockerRootDir}} {{.HTTPSProxy}} {{.RegistryConfig.Mirrors}}"),
		"systemd /var/data/docker http://127.0.0.1:3128 [http://127.0.0.1:5002/]")
	wantEqual(t, "whether the plain registry is secure", info(`{{(index .RegistryConfig.IndexConfigs "plain.test:5000").Secure}}`), "false")
	wantEqual(t, "the extra argument", info("{{index .Labels 0}}"), label)
	wantWords(t, c.on(t, host, "docker images"), "/pause", "/etcd", "/coredns", "/kube-apiserver", "/kube-proxy")
	pause := c.on(t, host, "docker images --format '{{.Repository}}:{{.Tag}}' | grep /pause:")
	wantWords(t, c.on(t, host, "cat "+criDockerdCalls), "--pod-infra-container-image="+pause, "--cni-bin-dir=/opt/cni/bin", "unix:///run/cri-dockerd.sock")
	wantEqual(t, "the units at boot", c.on(t, host, "systemctl is-enabled docker cri-dockerd | uniq"), "enabled")

	c.on(t, host, "docker run --detach --pull never --name sandbox --network none --runtime nvidia "+pause)
	wantWords(t, c.on(t, host, "cat "+runtimeCalls), "create")
	wantEqual(t, "the changes of a second run", strings.Join(c.bootstrap(t), ", "), "")

	rewrite("--no-such-flag")
	wantWords(t, c.applyFails(t, 1).Error.Message, "unknown flag: --no-such-flag")

	// With Docker's own network, there are links and packet rules for reset to remove.
	rewrite(labelArg + ", --bip=172.29.0.1/24, --iptables=true")
	if steps := c.bootstrap(t); slices.Contains(steps, "importing images") {
		t.Errorf("new arguments led to %q", steps)
	}
	wantEqual(t, "the container after dockerd's restart", c.on(t, host, "docker inspect --format '{{.State.Status}}' sandbox"), "running")
	// Docker makes its bridge only if it finds no container running.
	c.on(t, host, "docker rm --force sandbox && systemctl restart docker")
	c.on(t, host, "docker network create --subnet 172.29.1.0/24 own && docker run --detach --pull never --network own "+pause)
	wantWords(t, c.on(t, host, "ip -brief link; iptables-save"), "docker0", "br-", "DOCKER-USER")

	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	wantSameListing(t, address, before)
	wantEqual(t, "what is left of Docker", c.on(t, host, "find /run -name '*docker*' ! -path '/run/systemd/*'; pgrep -l docker || true"), "")
	wantEqual(t, "the calls of the driver's installer", c.on(t, host, "cat "+installerCalls+" 2>/dev/null || true"), "")
}

func TestGPUNodes(t *testing.T) {
	addresses := startHosts(t, 2)
	plain, gpu := hostContainer(addresses[0]), hostContainer(addresses[1])
	before := hostListing(t, addresses[1])
	c := newHostCluster(t, "gpu", withRuntimePatch(t, "nvidia", nvidiaStandIns())+`
  hosts:
    - {roles: [master, node], ips: [`+addresses[0]+`], names: [plain]}
    - {roles: [node], ips: [`+addresses[1]+`], names: [gpu], gpu: nvidia, taints: ["nvidia.com/gpu:NoSchedule"]}
`)
	// A container sees its machine's devices, so the cause depends on that.
	wantWords(t, c.applyFails(t, 3).Error.Message, "NVIDIA", "[check: gpu]")

	wantReady(t, c.apply(t, "--skip-check", "gpu"), 2)
	wantEqual(t, "whether a second run changes anything", c.apply(t).Changed, false)
	wantEqual(t, "the calls of the driver's installer", c.on(t, gpu, "cat "+installerCalls), "--silent --no-kernel-module")
	wantEqual(t, "where the toolkit finds its libraries", c.on(t, gpu, "nvidia-container-cli"), "/opt/slipway/nvidia/lib")
	wantEqual(t, "what the other node has of NVIDIA's",
		c.on(t, plain, "find /usr/bin /usr/local /opt /var/log -iname '*nvidia*'; grep -i nvidia /etc/containerd/config.toml || true"), "")

	c.loadBusybox(t, gpu)
	c.kubectl(t, "run", "job", "--image", busybox.Name, "--image-pull-policy", "Never", "--restart", "Never",
		"--overrides", `{"spec": {"runtimeClassName": "nvidia"}}`, "--", "echo", "computed")
	c.eventually(t, []string{"computed"}, "kubectl", "logs", "job")
	wantEqual(t, "the pod's node", c.get(t, "{.spec.nodeName}", "pod", "job"), "gpu")
	_, container, _ := strings.Cut(c.get(t, "{.status.containerStatuses[0].containerID}", "pod", "job"), "://")
	wantWords(t, c.on(t, gpu, "cat "+runtimeCalls), "--systemd-cgroup", "start "+container)

	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	wantSameListing(t, addresses[1], before)
}
