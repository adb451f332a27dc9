package backupfile

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/nacl/secretbox"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
	"sigs.k8s.io/yaml"
)

// EncryptionFlag gives the API server the keys without which a snapshot cannot be read.
const EncryptionFlag = "encryption-provider-config"

// EncryptionPathInPod returns where a master has the EncryptionConfiguration that the API server's
// manifest names, or "".
func EncryptionPathInPod(manifest []byte) (string, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal(manifest, &pod); err != nil || len(pod.Spec.Containers) == 0 {
		return "", fmt.Errorf("the API server's manifest is missing or damaged, so it is not known whether it has --%s", EncryptionFlag)
	}
	var server v1beta4.ControlPlaneComponent
	container := pod.Spec.Containers[0]
	for _, word := range slices.Concat(container.Command, container.Args) {
		name, value, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		server.ExtraArgs = append(server.ExtraArgs, v1beta4.Arg{Name: name, Value: value})
	}
	for _, mount := range container.VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			if volume.Name == mount.Name && volume.HostPath != nil {
				server.ExtraVolumes = append(server.ExtraVolumes, v1beta4.HostPathMount{HostPath: volume.HostPath.Path, MountPath: mount.MountPath})
			}
		}
	}
	return EncryptionPath(server), nil
}

// EncryptionPath returns where a master must have the EncryptionConfiguration for these settings, or "".
func EncryptionPath(server v1beta4.ControlPlaneComponent) string {
	var inPod string
	for _, arg := range server.ExtraArgs {
		if arg.Name == EncryptionFlag {
			inPod = arg.Value
		}
	}
	onHost, deepest := inPod, ""
	for _, volume := range server.ExtraVolumes {
		mount := path.Clean(volume.MountPath)
		if rest, below := strings.CutPrefix(inPod+"/", mount+"/"); below && len(mount) > len(deepest) {
			onHost, deepest = path.Join(volume.HostPath, rest), mount
		}
	}
	return onHost
}

// LackingKeys names the keys and KMS plugins of one EncryptionConfiguration that another does not have.
func LackingKeys(needed, given []byte) ([]string, error) {
	want, err := keysOf(needed)
	if err != nil {
		return nil, err
	}
	have, err := keysOf(given)
	var lacking []string
	for _, each := range want {
		if name := each.provider + " " + each.Name; !slices.Contains(have, each) && !slices.Contains(lacking, name) {
			lacking = append(lacking, name)
		}
	}
	return lacking, err
}

type key struct {
	provider string
	Name     string `json:"name"`
	Secret   string `json:"secret"`
}

func keysOf(configuration []byte) ([]key, error) {
	var parsed struct {
		Resources []struct {
			Providers []map[string]struct {
				Name string `json:"name"`
				Keys []key  `json:"keys"`
			} `json:"providers"`
		} `json:"resources"`
	}
	if yaml.Unmarshal(configuration, &parsed) != nil { // the parser's own words may quote a key
		return nil, fmt.Errorf("the file of --%s is not an EncryptionConfiguration", EncryptionFlag)
	}
	var keys []key
	for _, resource := range parsed.Resources {
		for _, providers := range resource.Providers {
			for kind, provider := range providers {
				if provider.Name != "" {
					keys = append(keys, key{provider: kind, Name: provider.Name})
				}
				for _, each := range provider.Keys {
					keys = append(keys, key{kind, each.Name, each.Secret})
				}
			}
		}
	}
	return keys, nil
}

// decrypt opens a value that one of the secretbox keys has sealed, which proves it whole. Any other comes back as it is.
func decrypt(value []byte, keys []key) ([]byte, error) {
	const nonceSize, keySize = 24, 32
	for _, each := range keys {
		sealed, found := bytes.CutPrefix(value, []byte("k8s:enc:secretbox:v1:"+each.Name+":"))
		secret, _ := base64.StdEncoding.DecodeString(each.Secret) // the length tells
		if !found || each.provider != "secretbox" || len(secret) != keySize {
			continue
		}
		if len(sealed) > nonceSize {
			if plain, whole := secretbox.Open(nil, sealed[nonceSize:], (*[nonceSize]byte)(sealed), (*[keySize]byte)(secret)); whole {
				return plain, nil
			}
		}
		return nil, fmt.Errorf("is damaged, or was not encrypted with the key %s that goes with it", each.Name)
	}
	return value, nil
}

// lackingKey names the key under which a value is encrypted, unless that is among keys.
func lackingKey(value []byte, keys []key) string {
	// k8s:enc:PROVIDER:VERSION:NAME:DATA
	parts := bytes.SplitN(value, []byte(":"), 6)
	if !bytes.HasPrefix(value, []byte("k8s:enc:")) || len(parts) < 6 ||
		slices.ContainsFunc(keys, func(k key) bool { return k.provider == string(parts[2]) && k.Name == string(parts[4]) }) {
		return ""
	}
	return string(parts[4])
}
