package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/containerd/errdefs"
	dockercontext "github.com/docker/cli/cli/context"
	"github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// configuredEndpoint reads the docker command's settings in its order: DOCKER_HOST,
// DOCKER_CONTEXT, the current context. It reports false if they name no engine.
// Docker's own function for this order is in a package that brings its whole command line.
func configuredEndpoint() (endpoint, bool, error) {
	host := strings.TrimSpace(os.Getenv("DOCKER_HOST"))
	if host != "" {
		at, err := environmentEndpoint(host, "DOCKER_HOST")
		return at, true, err
	}
	name, err := contextName()
	switch {
	case err != nil:
		return endpoint{}, false, err
	case name != "" && name != "default":
		at, err := contextEndpoint(name)
		return at, true, err
	case environmentAsksForTLS():
		at, err := environmentEndpoint("tcp://", "DOCKER_TLS_VERIFY or DOCKER_TLS")
		return at, true, err
	default:
		return endpoint{}, false, nil
	}
}

// configPath names a file in the docker command's folder; it is empty if there is no such folder.
func configPath(elem ...string) string {
	folder := os.Getenv("DOCKER_CONFIG")
	if folder == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		folder = filepath.Join(home, ".docker")
	}
	return filepath.Join(append([]string{folder}, elem...)...)
}

func environmentAsksForTLS() bool {
	return os.Getenv("DOCKER_TLS_VERIFY") != "" || os.Getenv("DOCKER_TLS") != ""
}

func environmentEndpoint(host, source string) (endpoint, error) {
	at := endpoint{source: source}
	at.Host = completeHost(host, environmentAsksForTLS())
	if !environmentAsksForTLS() || !strings.HasPrefix(at.Host, "tcp://") {
		return at, nil
	}
	folder := cmp.Or(os.Getenv("DOCKER_CERT_PATH"), configPath())
	ca, cert, key := filepath.Join(folder, "ca.pem"), filepath.Join(folder, "cert.pem"), filepath.Join(folder, "key.pem")
	if _, err := os.Stat(cert); errors.Is(err, fs.ErrNotExist) {
		cert, key = "", ""
	}
	if at.SkipTLSVerify = os.Getenv("DOCKER_TLS_VERIFY") == ""; at.SkipTLSVerify {
		ca = ""
	}
	var err error
	if at.TLSData, err = dockercontext.TLSDataFromFiles(ca, cert, key); err != nil {
		return endpoint{}, fmt.Errorf("TLS for %s: %w\nset DOCKER_CERT_PATH to the folder with ca.pem, cert.pem and key.pem", at.Host, err)
	}
	return at, nil
}

// contextName reads one key of config.json, where Docker's loader would also fail on a damaged login.
func contextName() (string, error) {
	if name := os.Getenv("DOCKER_CONTEXT"); name != "" {
		return name, nil
	}
	const cure = "repair that file, or set DOCKER_HOST"
	file, err := os.Open(configPath("config.json"))
	// `sudo docker login` often leaves the file unreadable; the docker command then does without it.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("%w\n%s", err, cure)
	}
	defer file.Close()
	var config struct {
		CurrentContext string `json:"currentContext"`
	}
	err = json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))).Decode(&config)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("%s: %w\n%s", file.Name(), err, cure)
	}
	return config.CurrentContext, nil
}

func contextEndpoint(name string) (endpoint, error) {
	source := fmt.Sprintf("the Docker context %q", name)
	found, err := loadContext(name)
	if err != nil {
		return endpoint{}, fmt.Errorf("%s: %w\nchoose another with `docker context use`, or set DOCKER_HOST", source, err)
	}
	found.Host = completeHost(found.Host, found.TLSData != nil || found.SkipTLSVerify)
	return endpoint{Endpoint: found, source: source}, nil
}

func loadContext(name string) (docker.Endpoint, error) {
	endpoints := store.EndpointTypeGetter(docker.DockerEndpoint, func() any { return &docker.EndpointMeta{} })
	contexts := store.New(configPath("contexts"), store.NewConfig(nil, endpoints))
	metadata, err := contexts.GetMetadata(name)
	if errdefs.IsNotFound(err) {
		return docker.Endpoint{}, errors.New("it does not exist")
	} else if err != nil {
		return docker.Endpoint{}, err
	}
	meta, err := docker.EndpointFromContext(metadata)
	if err != nil || meta.Host == "" {
		return docker.Endpoint{}, errors.New("it names no engine")
	}
	return docker.WithTLSData(contexts, name, meta)
}
