package support

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Written lists what a Clusterfile itself holds that must not be shown.
func Written(file *clusterfile.Clusterfile) []string {
	values := slices.Concat(file.Spec.Command, EnvValues(file.Spec.Env))
	for _, group := range file.Spec.Hosts {
		values = append(values, EnvValues(group.Env)...)
	}
	for _, config := range file.Configs {
		values = append(values, config.Spec.Data)
	}
	for _, plugin := range file.Plugins {
		values = append(values, plugin.Spec.Data)
	}
	return values
}

// Passwords lists those that the operator's own Clusterfile has or points to, if they can be read.
func Passwords(file *clusterfile.Clusterfile) []string {
	var values []string
	add := func(value string, _ error) { values = append(values, value) }
	logins := []clusterfile.SSH{file.Spec.SSH}
	for _, group := range file.Spec.Hosts {
		logins = append(logins, group.SSH)
	}
	for _, login := range logins {
		values = append(values, login.PKData, login.PKPasswd)
		add(login.Password())
		add(login.SudoPassword())
		for _, bastion := range login.Bastion {
			values = append(values, bastion.PKPasswd)
			add(bastion.Password())
		}
	}
	for _, registry := range file.Spec.Registries {
		add(registry.Secret())
	}
	for _, secret := range file.Spec.SecretEnv {
		// One at a time, so that a missing one does not hide the rest.
		read, err := (&clusterfile.Clusterfile{Spec: clusterfile.Spec{SecretEnv: []clusterfile.Secret{secret}}}).Secrets()
		add(read[secret.Name], err)
	}
	return values
}

// EnvValues lists the values of variables, and the passwords in those that are addresses.
func EnvValues(env map[string]string) []string {
	var values []string
	for _, value := range env {
		values = append(values, value)
		if !strings.Contains(value, "://") {
			value = "//" + value
		}
		if address, err := url.Parse(value); err == nil {
			password, _ := address.User.Password()
			values = append(values, password)
		}
	}
	return values
}

// AddRecord adds a cluster's record, and the Cluster document of its Clusterfile, applied. The other
// documents are the user's own text, and digests of secrets would let them be guessed.
func (b *Bundle) AddRecord(record records.Record, applied *clusterfile.Clusterfile) {
	record.Clusterfile, record.Kubeadm, record.Images = "", "", slices.Clone(record.Images)
	record.History = nil // a short value could be guessed from its digest
	for i, image := range record.Images {
		if image.Ran != "" {
			record.Images[i].Ran = hidden
		}
	}
	AddJSON(b, "record.json", record)

	bare := clusterfile.Clusterfile{APIVersion: applied.APIVersion, Kind: applied.Kind, Metadata: applied.Metadata, Spec: applied.Spec}
	bare.Spec.Env, bare.Spec.Command, bare.Spec.Hosts = namesOnly(bare.Spec.Env), nil, slices.Clone(bare.Spec.Hosts)
	for i, group := range bare.Spec.Hosts {
		bare.Spec.Hosts[i].Env = namesOnly(group.Env)
	}
	if text, err := bare.Redacted(); err != nil {
		b.Miss("cluster.yaml", err)
	} else {
		b.Add("cluster.yaml", string(text))
	}
}

func namesOnly(env clusterfile.Env) clusterfile.Env {
	env = maps.Clone(env)
	for name := range env {
		env[name] = hidden
	}
	return env
}
