//go:build linux

package main

import "fmt"

// targets are the highest ratios that pass. A result that is not here only informs.
var targets = map[string]float64{
	"three-nodes":       0.42,
	"one-node":          0.37,
	"cold":              0.75,
	"ha-ssh":            0.55,
	noOpName:            0.05,
	"add-one":           1.2,
	"slowest":           1.3,
	"upload":            0.4,
	"bytes-sent":        1.3,
	"many-hosts":        11,
	"many-hosts-memory": 1,
	"thousand":          4.5,
	"thousand-memory":   1,
	"upgrade":           0.7,
	"app-update":        1,
	"policy":            1.1,
	"release":           1.1,
}

// verdict gives the result's target, and says if it is missed.
func (r result) verdict() string {
	switch target, has := targets[r.name]; {
	case !has:
		return "none"
	case r.ratio() > target:
		return fmt.Sprint(target, ", missed")
	default:
		return fmt.Sprint(target)
	}
}
