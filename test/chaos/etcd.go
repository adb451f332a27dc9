package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// checkEtcd wants each master's own member to have a majority, and to count just the masters.
func (c *cluster) checkEtcd(ctx context.Context) (err error) {
	var want []string
	for _, node := range c.nodes {
		if node.master {
			want = append(want, node.name+" learner=false")
		}
	}
	for _, node := range c.nodes {
		if node.master {
			got, listErr := etcdMembers(ctx, node)
			err = errors.Join(err, listErr, same("etcd's members, as "+node.name+" has them", got, want))
		}
	}
	return err
}

func dialEtcd(ctx context.Context, master machine) (*clientv3.Client, error) {
	read := func(name string) (string, error) {
		return docker(ctx, "exec", "--workdir=/etc/kubernetes/pki/etcd", master.container, "cat", name+".crt", name+".key")
	}
	address, addressErr := docker(ctx, "inspect", "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", master.container)
	authority, authorityErr := read("ca")
	client, clientErr := read("healthcheck-client")
	pair, pairErr := tls.X509KeyPair([]byte(client), []byte(client))
	if err := errors.Join(addressErr, authorityErr, clientErr, pairErr); err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	return clientv3.New(clientv3.Config{
		Endpoints: []string{"https://" + net.JoinHostPort(address, "2379")}, Logger: zap.NewNop(),
		TLS: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
	})
}

// etcdRows returns the names of the ConfigMaps as the master's own member has them. Only a member
// with a majority answers.
func etcdRows(ctx context.Context, master machine) ([]string, error) {
	const prefix = "/registry/configmaps/default/"
	api, err := dialEtcd(ctx, master)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	answer, err := api.Get(ctx, prefix, clientv3.WithPrefix())
	if err != nil {
		return nil, err
	}
	var rows []string
	for _, entry := range answer.Kvs {
		rows = append(rows, strings.TrimPrefix(string(entry.Key), prefix))
	}
	return rows, nil
}

func etcdMembers(ctx context.Context, master machine) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	api, err := dialEtcd(ctx, master)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	answer, err := api.MemberList(ctx)
	if err != nil {
		return nil, fmt.Errorf("etcd on %s: %w", master.name, err)
	}
	var members []string
	for _, member := range answer.Members {
		members = append(members, fmt.Sprintf("%s learner=%t", member.Name, member.IsLearner))
	}
	return members, nil
}
