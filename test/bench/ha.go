//go:build linux

package main

import (
	"context"
	"errors"
	"time"
)

const noOpName = "no-op"

func haFleet(lab *lab) *fleet { return &fleet{lab: lab, masters: 3, workers: 2} }

// haSSH also gives the figures of no-op, by applying each of its clusters again.
func haSSH(ctx context.Context, lab *lab, rounds int) ([]result, error) {
	var repeats samples
	creates, err := interleave(ctx, lab, slipwayOverSSH(&repeats), kubeadmOverSSH, rounds)
	if err != nil {
		return nil, err
	}
	return []result{creates, {name: noOpName, unit: seconds, subject: repeats[1:], baseline: creates.subject}}, nil
}

// noOp is that half of haSSH alone.
func noOp(ctx context.Context, lab *lab, rounds int) ([]result, error) {
	var creates, repeats samples
	both, err := slipwayOverSSH(&repeats)(ctx, lab)
	if err != nil {
		return nil, err
	}
	for round := range rounds + 1 {
		took, err := lab.runRound(ctx, both, round)
		if err != nil {
			return nil, err
		}
		creates = append(creates, took)
	}
	return []result{{name: noOpName, unit: seconds, subject: repeats[1:], baseline: creates[1:]}}, nil
}

// slipwayOverSSH times a create, and then adds the seconds of a second apply to repeats.
func slipwayOverSSH(repeats *samples) side {
	return func(_ context.Context, lab *lab) (contender, error) {
		hosts := haFleet(lab)
		c := hosts.contender("slipway", hosts.install)
		c.after = func(ctx context.Context) error {
			start := time.Now()
			again, err := hosts.apply(ctx)
			if err != nil {
				return err
			}
			if again.Changed {
				return errors.New("the second apply found something to do")
			}
			err = checkStillUsable(ctx, hosts.cluster())
			*repeats = append(*repeats, time.Since(start).Seconds())
			return err
		}
		return c, nil
	}
}

func kubeadmOverSSH(ctx context.Context, lab *lab) (contender, error) {
	parts, _, err := lab.unpackParts(ctx, labBase)
	hosts := haFleet(lab)
	return hosts.contender("kubeadm", func(ctx context.Context) error {
		return lab.untilUsable(ctx, hosts.cluster(), hosts.kubeadm("ssh.sh", parts)...)
	}), err
}
