package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// writeRows puts a new row into etcd and another on the volume.
func (c *cluster) writeRows(ctx context.Context, row string) error {
	if err := eventually(ctx, settling, func() error { return c.writeObject(ctx, row, 15*time.Second) }); err != nil {
		return err
	}
	return eventually(ctx, settling, func() error {
		_, err := c.inPod(ctx, `echo "$0" >"/data/$0"`, row)
		if err == nil {
			c.volume.rows = append(c.volume.rows, row)
		}
		return err
	})
}

// writeObject stores a row as a ConfigMap, whose name no earlier attempt has had.
func (c *cluster) writeObject(ctx context.Context, prefix string, patience time.Duration) error {
	c.writes++
	name := fmt.Sprintf("%s-%d", prefix, c.writes)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := c.run(ctx, "kubectl", "create", "configmap", name, "--from-literal", "word="+name)
	if err == nil {
		c.objects = append(c.objects, name)
	}
	return err
}

// checkInvariants holds at any moment between two commands, whatever has struck. It returns what status said.
func (c *cluster) checkInvariants(ctx context.Context) (health, error) {
	said, err := c.status(ctx)
	if err = errors.Join(err, c.checkRowsSurvive(ctx)); err != nil || !said.healthy() {
		return said, err
	}
	// Nothing is repaired meanwhile: the wait is for a pod whose node has just restarted.
	if err := eventually(ctx, settling, func() error { return c.checkRowsReadable(ctx) }); err != nil {
		return said, fmt.Errorf("status exits 0, but: %w", err)
	}
	return said, nil
}

// checkRowsSurvive goes around Kubernetes. An etcd may be silent, but one that answers must have every row.
func (c *cluster) checkRowsSurvive(ctx context.Context) (err error) {
	for _, master := range mastersOf(c.machines) {
		if found, silent := etcdRows(ctx, master); silent == nil {
			err = errors.Join(err, lostRows("etcd on "+master.name, c.objects, found))
		}
	}
	if holder := c.volume.holder; len(c.volume.rows) > 0 {
		text, readErr := docker(ctx, "exec", holder.container, "sh", "-c", listRows, c.volume.folder)
		err = errors.Join(err, readErr, lostRows("the disk of "+holder.name, c.volume.rows, strings.Fields(text)))
	}
	return err
}

// checkRowsReadable reads as a user does.
func (c *cluster) checkRowsReadable(ctx context.Context) error {
	err := c.checkObjects(ctx)
	if len(c.volume.rows) > 0 {
		found, readErr := c.rowsInPod(ctx)
		err = errors.Join(err, readErr, lostRows("the pod's volume", c.volume.rows, found))
	}
	return err
}

func lostRows(where string, written, found []string) error {
	if missing := missingRows(written, found); len(missing) > 0 {
		return fmt.Errorf("%s lacks the rows %q", where, missing)
	}
	return nil
}
