//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
)

// row is one comparison. Making its contenders is not timed.
type row struct {
	name              string
	subject, baseline func(context.Context, *lab) (contender, error)
}

func rows() []row {
	return []row{
		{name: "kubeadm", subject: slipway, baseline: plainKubeadm},
		// The baseline gets Slipway's cached node image, so this ratio is the gain without the cache.
		{name: "kubeadm-prepared", subject: slipway, baseline: preparedKubeadm},
	}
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
