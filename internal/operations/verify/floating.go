package verify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/node/floating"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/plan"
)

// floatingPatience allows for the minute in which an API server notices a new certificate.
const floatingPatience = 90 * time.Second

// AwaitsFloatingIP reports whether the task is the one that waits for the floating address.
func AwaitsFloatingIP(task *run.Task) bool {
	return task.Leads() && task.State().File.Spec.API.FloatingIP.IsValid()
}

// FloatingIP waits until one master holds the floating address, and serves the API under it.
func FloatingIP(_ context.Context, task *run.Task) (run.Steps, error) {
	if !AwaitsFloatingIP(task) {
		return nil, nil
	}
	return run.Steps{{
		What: "wait for the floating address", Kind: plan.Wait, Do: awaitFloatingIP,
		Needed: func(ctx context.Context, task *run.Task) (bool, error) { return checkFloatingIP(ctx, task) != nil, nil },
	}}, nil
}

func awaitFloatingIP(ctx context.Context, task *run.Task) error {
	timed, cancel := context.WithTimeout(ctx, floatingPatience)
	defer cancel()
	last := context.DeadlineExceeded
	err := run.Poll(timed, 400*time.Millisecond, func(ctx context.Context) bool {
		found := checkFloatingIP(ctx, task)
		if ctx.Err() == nil {
			last = found
		}
		return found == nil
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("after %s, %w\n%s", floatingPatience, last, task.Logs(ctx, install.KeepalivedUnit))
}

func checkFloatingIP(ctx context.Context, task *run.Task) error {
	state := task.State()
	address := state.File.Spec.API.FloatingIP
	var holder *run.Member
	var holders []string
	// excused says that the holder may be a master which the run cannot reach, or is about to remove.
	excused := false
	for _, master := range state.Those(func(m *run.Member) bool { return m.Host.IsMaster() }) {
		if master.Conn() == nil || master.Err != nil || master.RemoveLater || !master.Intent.TakesPart() {
			excused = true
		} else if holds, err := floating.Holds(ctx, master.Conn(), address); err != nil {
			return fmt.Errorf("%s does not tell whether it holds the floating address: %w", master.NameOrLabel(), err)
		} else if holds {
			holder, holders = master, append(holders, master.NameOrLabel())
		}
	}
	if holder == nil && excused {
		return nil
	}
	if err := health.CheckHolders(address, holders, false); err != nil || state.Authority == nil {
		return err
	}
	if err := checkServedName(ctx, holder, state.Authority.CACert(), address.String()); err != nil {
		return fmt.Errorf("%s holds the floating address %s, and does not serve the API under it: %w", holders[0], address, err)
	}
	return nil
}

// checkServedName verifies a master's API server as a client does that knows it by that name.
func checkServedName(ctx context.Context, master *run.Member, ca []byte, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	connection, err := master.Opened().API.Dial(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return tls.Client(connection, &tls.Config{ServerName: name, RootCAs: roots}).HandshakeContext(ctx)
}
