package install

import (
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

// DockerSocket is where Docker listens, on nodes whose runtime it is.
const DockerSocket = "/run/docker.sock"

const (
	dockerUnit     = "docker.service"
	criDockerdUnit = "cri-dockerd.service"

	// dockerFolder is in the images, and the others are on the node.
	dockerFolder   = "docker"
	dockerDataRoot = "/var/lib/docker"
	daemonJSON     = "/etc/docker/daemon.json"
	dockerEnv      = ConfigDir + "/docker.env"
	criDockerdEnv  = ConfigDir + "/cri-dockerd.env"
	criDockerdRoot = "/var/lib/cri-dockerd"
)

func dockerUnits() []string { return []string{dockerUnit, criDockerdUnit} }

// dockerPayload lists the files of the images that Docker nodes cannot do without.
func dockerPayload() []string {
	return []string{dockerFolder + "/dockerd", dockerFolder + "/docker", dockerFolder + "/docker-proxy", dockerFolder + "/cri-dockerd"}
}

// dockerFiles leave out the containerd and runc of Docker's own release: it runs on the base's.
func (s Spec) dockerFiles() []wanted {
	var files []wanted
	readers := map[string][]string{"dockerd": {dockerUnit}, "cri-dockerd": {criDockerdUnit}}
	for _, inImage := range append(dockerPayload(), dockerFolder+"/docker-init") {
		if file, found := s.Base.File(inImage); found {
			name := path.Base(inImage)
			files = append(files, fromImage(file, path.Join(programDir, name), 0o755, readers[name]...))
		}
	}
	for _, unit := range dockerUnits() {
		files = append(files, text(path.Join(unitDir, unit), 0o644, asset(unit), systemdItself, unit))
	}
	return slices.Concat(files, dockerCAs(s.Runtime.Registries), s.dockerLogins(), []wanted{
		text(daemonJSON, 0o644, daemonConfig(s.Runtime, s.Host.GPU), dockerUnit),
		text(dockerEnv, 0o600, argumentsEnv("DOCKER_ARGS", s.Runtime.DockerArgs), dockerUnit),
		text(criDockerdEnv, 0o644, argumentsEnv("CRI_DOCKERD_ARGS", s.criDockerdArgs()), criDockerdUnit),
	})
}

func (s Spec) criDockerdArgs() []string {
	args := []string{
		"--container-runtime-endpoint=" + kubeadm.CRISocket(true),
		"--docker-endpoint=unix://" + DockerSocket,
		"--cri-dockerd-root-directory=" + criDockerdRoot,
		"--pod-infra-container-image=" + s.Runtime.sandboxImage(s.Base),
		"--network-plugin=cni", "--cni-bin-dir=" + cniDir, "--cni-conf-dir=" + path.Dir(cniConfigPath),
		// Only kubelet needs the server behind exec and attach, which some releases open to all.
		"--streaming-bind-addr=127.0.0.1",
	}
	if len(s.Network.PodSubnets) > 1 {
		args = append(args, "--ipv6-dual-stack")
	}
	return args
}
