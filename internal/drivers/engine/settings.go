package engine

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// configuredEndpoint reads the docker command's settings in its order: DOCKER_HOST,
// DOCKER_CONTEXT, the current context. It reports false if they name no engine.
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
	at := endpoint{host: completeHost(host, environmentAsksForTLS()), source: source}
	if !environmentAsksForTLS() || !strings.HasPrefix(at.host, "tcp://") {
		return at, nil
	}
	folder := os.Getenv("DOCKER_CERT_PATH")
	if folder == "" {
		folder = configPath()
	}
	verify := os.Getenv("DOCKER_TLS_VERIFY") != ""
	var err error
	if at.tls, err = loadTLS(folder, !verify); err == nil && verify && at.tls.RootCAs == nil {
		err = fmt.Errorf("%s is missing", filepath.Join(folder, "ca.pem"))
	}
	if err != nil {
		return endpoint{}, fmt.Errorf("TLS for %s: %w\nset DOCKER_CERT_PATH to the folder with ca.pem, cert.pem and key.pem", at.host, err)
	}
	return at, nil
}

func contextName() (string, error) {
	if name := os.Getenv("DOCKER_CONTEXT"); name != "" {
		return name, nil
	}
	var config struct {
		CurrentContext string `json:"currentContext"`
	}
	// `sudo docker login` often leaves the file unreadable; the docker command then does without it.
	err := readJSON(configPath("config.json"), &config)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return "", fmt.Errorf("%w\nrepair that file, or set DOCKER_HOST", err)
	}
	return config.CurrentContext, nil
}

func contextEndpoint(name string) (endpoint, error) {
	source := fmt.Sprintf("the Docker context %q", name)
	broken := func(err error) (endpoint, error) {
		return endpoint{}, fmt.Errorf("%s: %w\nchoose another with `docker context use`, or set DOCKER_HOST", source, err)
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	err := readJSON(configPath("contexts", "meta", id, "meta.json"), &meta)
	docker := meta.Endpoints.Docker
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return broken(errors.New("it does not exist"))
	case err != nil:
		return broken(err)
	case docker.Host == "":
		return broken(errors.New("it names no engine"))
	}
	config, err := loadTLS(configPath("contexts", "tls", id, "docker"), docker.SkipTLSVerify)
	if err != nil {
		return broken(err)
	}
	if config.RootCAs == nil && config.Certificates == nil && !docker.SkipTLSVerify {
		config = nil
	}
	return endpoint{host: completeHost(docker.Host, config != nil), source: source, tls: config}, nil
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// loadTLS uses whichever of ca.pem and the pair of cert.pem and key.pem the folder holds.
func loadTLS(folder string, skipVerify bool) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: skipVerify}
	caPath, certPath := filepath.Join(folder, "ca.pem"), filepath.Join(folder, "cert.pem")
	if ca, err := os.ReadFile(caPath); err == nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("%s holds no certificate", caPath)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if _, err := os.Stat(certPath); !errors.Is(err, fs.ErrNotExist) {
		pair, err := tls.LoadX509KeyPair(certPath, filepath.Join(folder, "key.pem"))
		if err != nil {
			return nil, fmt.Errorf("client certificate in %s: %w", folder, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
