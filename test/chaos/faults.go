package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

//go:embed cut.sh
var cutScript string

// blow is a fault that was dealt. It is zero if there was nothing to hit.
type blow struct {
	fault fault
	what  string
	// The fault took effect between these two times.
	earliest, latest time.Time
}

// struck reports whether the fault came while a command ran that ended at this time, with this code.
func (b blow) struck(ended time.Time, code int) bool {
	switch b.fault {
	case "":
		return false
	case kill:
		return code < 0
	}
	return b.latest.Before(ended) || (code != 0 && b.earliest.Before(ended))
}

// strike returns once the fault has healed. running ends with the command.
func strike(running context.Context, plan trial, victim machine, slipway *os.Process) (blow, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(running), 3*time.Minute)
	defer cancel()
	began := time.Now()
	switch plan.fault {
	case kill:
		_ = slipway.Kill() // the exit code shows whether it came in time
		return blow{kill, "kill Slipway", began, began}, nil
	case cut:
		if ended, err := docker(ctx, "exec", victim.container, "sh", "-c", cutScript); err != nil || ended == "" {
			return blow{}, err
		}
		return blow{cut, "cut the connection to " + victim.label(), began, time.Now()}, nil
	case partition:
		before, err := stateOf(ctx, victim)
		if !before.runs() {
			return blow{}, err
		}
		dealt, err := unplug(ctx, victim, func() { pause(running, plan.length) })
		return dealt, unlessChanged(ctx, victim, before, err)
	}
	return powerCycle(ctx, victim)
}

// unplug takes the machine's link off its bridge while wait runs, so that packets vanish unanswered.
func unplug(ctx context.Context, victim machine, wait func()) (blow, error) {
	peer, err := docker(ctx, "exec", victim.container, "cat", "/sys/class/net/eth0/iflink")
	if err != nil {
		return blow{}, err
	}
	index, err := strconv.Atoi(peer)
	if err != nil {
		return blow{}, err
	}
	port, err := net.InterfaceByIndex(index)
	if err != nil {
		return blow{}, err
	}
	shown, err := ipLink(ctx, "show", port.Name)
	_, after, found := strings.Cut(shown, " master ")
	if !found {
		return blow{}, cmp.Or(err, fmt.Errorf("%s is on no bridge", port.Name))
	}
	if _, err := ipLink(ctx, "set", port.Name, "nomaster"); err != nil {
		return blow{}, err
	}
	began := time.Now()
	wait()
	_, err = ipLink(ctx, "set", port.Name, "master", strings.Fields(after)[0])
	what := fmt.Sprintf("partition %s for %s", victim.label(), time.Since(began).Round(time.Second))
	return blow{partition, what, began, began}, err
}

// machineState tells one boot from the next. It is zero for a machine that does not exist.
type machineState struct{ status, startedAt string }

func (s machineState) runs() bool { return s.status == "running" }

func stateOf(ctx context.Context, m machine) (state machineState, _ error) {
	shown, err := docker(ctx, "container", "inspect", "--format", "{{.State.Status}} {{.State.StartedAt}}", m.container)
	if err == nil {
		state.status, state.startedAt, _ = strings.Cut(shown, " ")
	} else if !strings.Contains(err.Error(), "No such container") {
		return state, err
	}
	return state, nil
}

// unlessChanged drops an error about a machine that Slipway has rebooted, stopped or removed meanwhile.
func unlessChanged(ctx context.Context, m machine, before machineState, err error) error {
	if err == nil {
		return nil
	}
	// The engine needs a moment to notice.
	return eventually(ctx, 10*time.Second, func() error {
		if now, unknown := stateOf(ctx, m); unknown != nil || (now == before && now.status != "") {
			return errors.Join(err, unknown)
		}
		return nil
	})
}

func ipLink(ctx context.Context, args ...string) (string, error) {
	argv := append([]string{"ip", "link"}, args...)
	if os.Geteuid() != 0 {
		argv = append([]string{"sudo"}, argv...)
	}
	return output(exec.CommandContext(ctx, argv[0], argv[1:]...))
}

// powerCycle gives the machine no time to shut down.
func powerCycle(ctx context.Context, victim machine) (blow, error) {
	before, err := stateOf(ctx, victim)
	if !before.runs() {
		return blow{}, err
	}
	began := time.Now()
	if _, err := docker(ctx, "kill", victim.container); err != nil {
		return blow{}, unlessChanged(ctx, victim, before, err)
	}
	dealt := blow{restart, "restart " + victim.label(), began, time.Now()}
	if _, err := docker(ctx, "start", victim.container); err != nil {
		return dealt, unlessChanged(ctx, victim, machineState{"exited", before.startedAt}, err)
	}
	return dealt, awaitBoot(ctx, victim)
}

// awaitBoot waits as a user would before running a command again: for systemd and sshd, not for Kubernetes.
func awaitBoot(ctx context.Context, m machine) error {
	return eventually(ctx, settling, func() error {
		_, err := docker(ctx, "exec", m.container, "systemctl", "is-active", "multi-user.target")
		if err != nil && m.address == "" {
			// Slipway may stop or remove its own containers.
			if now, unknown := stateOf(ctx, m); !now.runs() {
				return unknown
			}
		}
		return err
	})
}
