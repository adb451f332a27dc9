//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
)

// method measures a row. Its first result has the row's name.
type method func(ctx context.Context, lab *lab, rounds int) ([]result, error)

// row is one comparison.
type row struct {
	name    string
	measure method
}

func rows() []row {
	return []row{
		{"three-nodes", versus(slipway(2), kind(2))},
		{"one-node", versus(slipway(0), kind(0))},
		{"cold", versus(coldSlipway, coldKind)},
		{"ha-ssh", haSSH},
		{noOpName, noOp},
		{"add-one", versus(addOneTo(20), addOneTo(2))},
		{"slowest", slowest},
		{"upload", upload},
		{"bytes-sent", bytesSent},
		{"many-hosts", manyHosts},
		{"thousand", thousand},
		{"upgrade", upgrade},
		{"app-update", versus(slipwayUpdate, kindUpdate)},
		{"policy", versus(slipway(2), withoutPolicy(2))},
		{"release", versus(slipway(2), released(2))},
		{"kubeadm", versus(slipway(2), plainKubeadm)},
		// The baseline gets Slipway's cached node image, so this ratio is the gain without the cache.
		{"kubeadm-prepared", versus(slipway(2), preparedKubeadm)},
	}
}

// run leaves nothing behind that could slow the next row.
func (r row) run(ctx context.Context, rounds int) ([]result, error) {
	lab, err := openLab(ctx, r.name)
	if err != nil {
		return nil, err
	}
	defer lab.close()
	return r.measure(ctx, lab, rounds)
}

// chooseRows returns the named row, or all of them for no name.
func chooseRows(name string) ([]row, error) {
	if name == "" {
		return rows(), nil
	}
	var names []string
	for _, candidate := range rows() {
		if candidate.name == name {
			return []row{candidate}, nil
		}
		names = append(names, candidate.name)
	}
	return nil, fmt.Errorf("BENCH is %q: choose one of %s", name, strings.Join(names, ", "))
}
