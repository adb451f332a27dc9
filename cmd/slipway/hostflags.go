package main

import (
	"errors"
	"strings"
)

// hostsFlag is --masters or --nodes. Addresses add up when it is repeated.
type hostsFlag struct{ value *string }

func (f hostsFlag) Type() string   { return "string" }
func (f hostsFlag) String() string { return *f.value }

func (f hostsFlag) Set(value string) error {
	isCount := func(text string) bool { return strings.Trim(text, "+-0123456789 ") == "" }
	switch {
	case *f.value == "":
		*f.value = value
	case isCount(*f.value) || isCount(value):
		return errors.New("only addresses may be repeated; give a count once, and alone")
	default:
		*f.value += "," + value
	}
	return nil
}
