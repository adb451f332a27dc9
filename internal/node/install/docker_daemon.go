package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// daemonSetting is a key of daemon.json. dockerd does not start if a flag sets it too.
type daemonSetting struct {
	key   string
	value any
	// flags are those of dockerd that contradict it.
	flags []string
	// cure says what to do instead of giving such a flag. Without one, the setting gives way.
	cure string
}

func daemonSettings(runtime Runtime, gpu clusterfile.GPU) []daemonSetting {
	settings := []daemonSetting{
		{"containerd", "/run/containerd/containerd.sock", []string{"--containerd"}, "Docker runs on the base's containerd"},
		{"data-root", runtime.Root(), []string{"--data-root", "--graph", "-g"}, "use containerRuntime.dataRoot"},
		{"exec-opts", []string{"native.cgroupdriver=systemd"}, []string{"--exec-opt"}, "Docker and kubelet both use the systemd cgroup driver"},
		{"features", table{"containerd-snapshotter": false}, []string{"--feature"}, "images must stay in Docker's own store"},

		{key: "live-restore", value: true, flags: []string{"--live-restore"}},
		// kubelet cannot rotate Docker's logs.
		{key: "log-opts", value: table{"max-size": "10m", "max-file": "5"}, flags: []string{"--log-opt", "--log-driver"}},
		// Pods get their network from CNI. Docker's own would take a subnet and need iptables, and
		// Docker drops forwarded packets if it is the one to turn forwarding on.
		{key: "bridge", value: "none", flags: []string{"--bridge", "-b", "--bip"}},
		{key: "iptables", value: false, flags: []string{"--iptables"}},
		{key: "ip6tables", value: false, flags: []string{"--ip6tables"}},
		{key: "ip-forward", value: false, flags: []string{"--ip-forward"}},
	}
	var insecure, mirrors []string
	for _, registry := range runtime.Registries {
		if registry.PlainHTTP || registry.SkipVerify {
			insecure = append(insecure, registry.Host)
		}
		mirrors = append(mirrors, registry.Mirrors...)
	}
	if len(insecure) > 0 {
		settings = append(settings, daemonSetting{"insecure-registries", insecure, []string{"--insecure-registry"}, "list the registry under registries, with plainHTTP or skipVerify"})
	}
	if len(mirrors) > 0 {
		settings = append(settings, daemonSetting{"registry-mirrors", mirrors, []string{"--registry-mirror"}, "list the mirror under registries"})
	}
	if gpu == clusterfile.GPUNvidia {
		settings = append(settings, daemonSetting{"runtimes", table{NVIDIAHandler: table{"path": nvidiaRuntime}}, []string{"--add-runtime"}, "gpu: nvidia sets Docker's runtimes"})
	}
	return settings
}

// givenFlag returns the first of flags that args have.
func givenFlag(args []string, flags ...string) (flag string, given bool) {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		// A short flag's value may follow it directly.
		if len(name) > 2 && name[0] == '-' && name[1] != '-' {
			name = name[:2]
		}
		if slices.Contains(flags, name) {
			return name, true
		}
	}
	return "", false
}

func daemonConfig(runtime Runtime, gpu clusterfile.GPU) []byte {
	config := table{}
	for _, setting := range daemonSettings(runtime, gpu) {
		if _, given := givenFlag(runtime.DockerArgs, setting.flags...); !given {
			config[setting.key] = setting.value
		}
	}
	return mustJSON(config)
}

// dockerArgProblems name flags and never their values, which may be secrets.
func dockerArgProblems(runtime Runtime, gpu clusterfile.GPU) []error {
	var problems []error
	for _, setting := range daemonSettings(runtime, gpu) {
		if flag, given := givenFlag(runtime.DockerArgs, setting.flags...); given && setting.cure != "" {
			problems = append(problems, fmt.Errorf("containerRuntime.dockerArgs: remove %s, which clashes with %q in %s: %s", flag, setting.key, daemonJSON, setting.cure))
		}
	}
	if flag, given := givenFlag(runtime.DockerArgs, "--config-file", "--exec-root", "--pidfile", "-p"); given {
		problems = append(problems, fmt.Errorf("containerRuntime.dockerArgs: remove %s: Slipway keeps Docker's files in their usual places, where reset finds them", flag))
	}
	return problems
}
