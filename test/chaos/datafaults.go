package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

//go:embed damage.sh
var damageScript string

const (
	recordFile    = "/etc/slipway/record.json"
	restoreAdvice = "slipway restore"
	// kubeletStall is how long a new kubelet waits for an API server without etcd, before it restarts any pod.
	kubeletStall = 2 * time.Minute
)

// sufferDataFault deals one, and follows its cure. It returns what it did.
func (c *cluster) sufferDataFault(ctx context.Context, op operation, random *rand.Rand) (what string, err error) {
	masters := mastersOf(c.nodes)
	switch op {
	case damagedRecord:
		victims := drawRecordCopies(random, masters)
		if what = "truncate the record on " + labels(victims); len(victims) == 0 {
			what = "garble the record's Secret"
		}
		return what, c.damageRecord(ctx, victims)
	case returningNode:
		worker := without(c.nodes, masters)[0]
		return "remove " + worker.label() + " as dead, and bring it back", c.bringBack(ctx, worker)
	}
	plan := drawDamage(random, op, masters)
	cure := cureFor(len(masters), len(plan.victims))
	what = fmt.Sprintf("on %s of %d masters, with a restart of %s; cured by %s", labels(plan.victims), len(masters), plan.restarts, cure)
	if err := c.damageEtcd(ctx, op, plan, cure); err != nil {
		return what, err
	}
	return what, c.cureEtcd(ctx, op, plan.victims, cure)
}

func (c *cluster) damageEtcd(ctx context.Context, op operation, plan damage, cure cure) error {
	onVictims := func(args ...string) (err error) {
		for _, victim := range plan.victims {
			_, failed := docker(ctx, append([]string{"exec", victim.container, "sh", "-c", damageScript, "damage"}, args...)...)
			err = errors.Join(err, failed)
		}
		return err
	}
	row := c.objects[len(c.objects)-1]
	if err := c.succeed(ctx, backupArgs(c.path("backup.tar.gz"))...); err != nil {
		return err
	}
	if op == staleData {
		if err := onVictims("copy"); err != nil {
			return err
		}
	}
	// While any master keeps the data, a row that no backup has must survive too.
	if cure != restoreEarlier {
		if err := c.writeRows(ctx, "after-backup"); err != nil {
			return err
		}
	}
	if err := onVictims(string(op), row, strconv.Itoa(plan.page)); err != nil {
		return err
	}
	for _, victim := range plan.victims {
		var err error
		switch plan.restarts {
		case wholeMachine:
			_, err = powerCycle(ctx, victim)
		case withKubelet:
			_, err = docker(ctx, "exec", victim.container, "systemctl", "restart", "kubelet.service")
		case etcdAlone:
			_, err = docker(ctx, "exec", victim.container, "systemctl", "kill", "--signal", "CONT", "kubelet.service")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) cureEtcd(ctx context.Context, op operation, victims []machine, cure cure) error {
	// A member with old data catches up by itself if the leader does not remember how far it had come.
	if err := c.awaitStatus(ctx, op == staleData, func(said health) bool {
		if cure == restoreEarlier {
			return strings.Contains(said.stdout, restoreAdvice)
		}
		// Until kubelet has tried to start it, an etcd with corrupt data is only down, and no data may be given up.
		return namesEach(said.problems, "etcd", victims) && (cure == rejoin || strings.Contains(said.stdout, restoreAdvice+" --from"))
	}); err != nil {
		return err
	}
	backup := c.path("backup.tar.gz")
	if cure == restoreEarlier {
		if err := c.checkRefusals(ctx, backup); err != nil {
			return err
		}
	} else if err := c.succeed(ctx, backupArgs(backup)...); err != nil {
		return err
	}
	if _, err := c.checkInvariants(ctx); err != nil {
		return err
	}
	switch cure {
	case rejoin:
		return c.succeed(ctx, c.applyArgs()...)
	case restoreLatest:
		return c.succeed(ctx, "slipway", "restore", "--cluster", clusterName, "--from", without(mastersOf(c.nodes), victims)[0].name, "--yes")
	}
	return c.succeed(ctx, "slipway", "restore", backup, "-f", c.currentFile(), "--yes")
}

// awaitStatus wants status to exit 1 from the start, and to find the cause in time. The invariants
// must hold at every look.
func (c *cluster) awaitStatus(ctx context.Context, mayHeal bool, hasCause func(health) bool) error {
	for deadline := time.Now().Add(kubeletStall + settling); ; {
		said, err := c.checkInvariants(ctx)
		switch {
		case err != nil:
			return err
		case said.healthy() && mayHeal, said.code == 1 && hasCause(said):
			return nil
		case said.code != 1 || time.Now().After(deadline) || !pause(ctx, time.Second):
			return fmt.Errorf("status does not tell of the damage: %s", said)
		}
	}
}

// checkRefusals is for a cluster whose data is all gone.
func (c *cluster) checkRefusals(ctx context.Context, backup string) error {
	before, beforeErr := os.ReadFile(backup)
	_, applyErr := c.expect(ctx, 3, restoreAdvice, c.applyArgs()...)
	_, backupErr := c.expect(ctx, 3, restoreAdvice, backupArgs(backup)...)
	after, afterErr := os.ReadFile(backup)
	err := errors.Join(beforeErr, applyErr, backupErr, afterErr)
	if !bytes.Equal(before, after) {
		err = errors.Join(err, errors.New("the earlier backup was replaced"))
	}
	return err
}

func (c *cluster) damageRecord(ctx context.Context, victims []machine) (err error) {
	secret := []string{"secret", "slipway-record", "--namespace=kube-system"}
	if len(victims) == 0 {
		_, err = c.run(ctx, append([]string{"kubectl", "patch", "--patch", `{"stringData": {"record.json": "garbled"}}`}, secret...)...)
	}
	for _, victim := range victims {
		_, failed := docker(ctx, "exec", victim.container, "truncate", "--size=100", recordFile)
		err = errors.Join(err, failed)
	}
	if err != nil {
		return err
	}
	said, err := c.checkInvariants(ctx)
	if err != nil {
		return err
	} else if said.code != 1 || !onlyDrift(said.problems) || !namesEach(said.problems, "drift", victims) {
		return fmt.Errorf("status should report drift on each damaged copy, and nothing else: %s", said)
	}
	if err := errors.Join(c.succeed(ctx, backupArgs(c.path("backup.tar.gz"))...), c.succeed(ctx, c.applyArgs()...)); err != nil {
		return err
	}

	encoded, err := c.run(ctx, append([]string{"kubectl", "get", `--output=jsonpath={.data.record\.json}`}, secret...)...)
	stored, decodeErr := base64.StdEncoding.DecodeString(encoded)
	if err = errors.Join(err, decodeErr); !json.Valid(stored) {
		err = errors.Join(err, errors.New("the record's Secret was not repaired"))
	}
	for _, master := range mastersOf(c.nodes) {
		if text, readErr := docker(ctx, "exec", master.container, "cat", recordFile); text != strings.TrimSpace(string(stored)) {
			err = errors.Join(err, readErr, fmt.Errorf("the record on %s differs from the Secret", master.name))
		}
	}
	return err
}
