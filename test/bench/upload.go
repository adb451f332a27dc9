//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/ssh"
)

const (
	roundTrip = 50 * time.Millisecond
	uploadDir = "/var/payload"
)

// distantHost is an SSH host that is reached through a slow link, at a port of 127.0.0.1.
type distantHost struct {
	container, knownHosts string
	port                  int
	files                 []image.File
}

// upload times logging in and copying every file of the base image.
func upload(ctx context.Context, lab *lab, rounds int) (_ []result, err error) {
	payload, err := openPayload(ctx, labBase)
	if err != nil {
		return nil, err
	}
	defer payload.Close()
	hosts := &fleet{lab: lab, workers: 1}
	defer func() { err = errors.Join(err, hosts.remove(context.WithoutCancel(ctx))) }()
	if err := hosts.start(ctx); err != nil {
		return nil, err
	}
	link, err := listenWithDelay(ctx, net.JoinHostPort(hosts.addresses[0], "22"), roundTrip/2)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	host := distantHost{hosts.last().container, hosts.home().KnownHosts(), link.Addr().(*net.TCPAddr).Port, payload.Files}
	return versus(host.bySlipway, host.bySCP)(ctx, lab, rounds)
}

// uploadingNode is as much of a Node as a delivery from the operator needs.
type uploadingNode struct {
	infradriver.Node
	client *ssh.Client
}

func (n uploadingNode) WriteFiles(ctx context.Context, files ...infradriver.File) error {
	var converted []ssh.File
	for _, file := range files {
		converted = append(converted, ssh.File(file))
	}
	return n.client.Upload(ctx, converted...)
}

// bySlipway sends the files as Bootstrap does to a new host that no other can supply.
func (h distantHost) bySlipway(context.Context, *lab) (contender, error) {
	var blobs []spread.Blob
	for _, file := range h.files {
		blobs = append(blobs, spread.Blob{File: infradriver.File{Mode: file.Mode, Size: file.Size, SHA256: file.SHA256, Open: file.Open}})
	}
	check := h.checkAndEmpty(spread.Dir, func(file image.File) string { return file.SHA256 })
	return contender{name: "slipway", teardown: check, work: func(ctx context.Context) error {
		dialer := ssh.NewDialer(ssh.Options{KnownHosts: h.knownHosts, ConfigFile: os.DevNull})
		defer dialer.Close()
		client, err := dialer.Dial(ctx, ssh.Target{Host: "127.0.0.1", Port: h.port, KeyFile: os.Getenv("LAB_SSH_KEY")})
		if err != nil {
			return err
		}
		delivery := new(spread.Swarm).Deliver(ctx, &spread.Peer{Node: uploadingNode{client: client}}, blobs)
		defer delivery.Close()
		for _, blob := range blobs {
			if err := delivery.Await(blob.File); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}

func (h distantHost) bySCP(_ context.Context, lab *lab) (contender, error) {
	dir := filepath.Join(lab.scratch, "payload")
	for _, file := range h.files {
		if err := unpackFile(file, filepath.Join(dir, file.Path)); err != nil {
			return contender{}, err
		}
	}
	check := h.checkAndEmpty(uploadDir, func(file image.File) string { return file.Path })
	return contender{name: "scp", teardown: check, work: func(ctx context.Context) error {
		_, err := command(ctx, nil, "scp", "-r", "-F", os.DevNull, "-i", os.Getenv("LAB_SSH_KEY"), "-P", strconv.Itoa(h.port),
			"-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile="+h.knownHosts,
			dir, "root@127.0.0.1:"+uploadDir)
		return err
	}}, nil
}

// checkAndEmpty returns a teardown that fails unless every file has arrived whole in dir, under its name there.
func (h distantHost) checkAndEmpty(dir string, name func(image.File) string) func(context.Context) error {
	var sums []byte
	for _, file := range h.files {
		sums = fmt.Appendf(sums, "%s  %s\n", file.SHA256, path.Join(dir, name(file)))
	}
	return func(ctx context.Context) error {
		_, checkErr := command(ctx, sums, "docker", "exec", "--interactive", h.container, "sha256sum", "--check", "--quiet")
		_, err := command(ctx, nil, "docker", "exec", h.container, "rm", "-rf", dir)
		return errors.Join(checkErr, err)
	}
}
