package podprobe

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// Kind says what a Try does.
type Kind string

// The values of Kind.
const (
	// Connect opens a TCP connection.
	Connect Kind = "connect"
	// Fetch reads a few full packets from a probe that is Serving.
	Fetch Kind = "fetch"
	// Ask asks a DNS server for a name.
	Ask Kind = "ask"
)

// Try is one piece of traffic.
type Try struct {
	Kind Kind
	To   netip.AddrPort
	// Name is what Ask asks for, with its last dot.
	Name string
	// FromHost sends from the node's own network, for comparison.
	FromHost bool
	Timeout  time.Duration
}

// NoAnswer is the Failure of a Try whose time has run out.
const NoAnswer = "no answer"

// Outcome is what came of a Try.
type Outcome struct {
	// Failure is empty if there was an answer. Code is that of a DNS server's.
	Failure string
	Code    dnsmessage.RCode
}

// Send makes the tries side by side, and returns their outcomes in the same order.
func (p *Probe) Send(tries []Try) ([]Outcome, error) {
	var batch strings.Builder
	for i, try := range tries {
		origin := "pod"
		if try.FromHost {
			origin = "host"
		}
		data, err := try.data()
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(&batch, i, origin, try.Kind, try.To.Addr(), try.To.Port(), try.Timeout.Seconds(), data)
	}
	go func() { _, _ = io.WriteString(p.input, batch.String()+"\n") }() // a failure ends the answers early

	outcomes := make([]Outcome, len(tries))
	for i := range outcomes {
		outcomes[i].Failure = "the try did not end"
	}
	for p.lines.Scan() {
		if p.lines.Text() == "done" {
			return outcomes, nil
		}
		id, answer, _ := strings.Cut(p.lines.Text(), " ")
		if i, err := strconv.Atoi(id); err == nil && i >= 0 && i < len(tries) {
			outcomes[i] = tries[i].outcome(answer)
		}
	}
	return nil, p.endedEarly()
}

func (t Try) data() (string, error) {
	if t.Kind != Ask {
		return "-", nil
	}
	name, err := dnsmessage.NewName(t.Name)
	if err != nil {
		return "", err
	}
	query := dnsmessage.Message{
		Header:    dnsmessage.Header{RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: name, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	}
	packet, err := query.Pack()
	return base64.StdEncoding.EncodeToString(packet), err
}

func (t Try) outcome(answer string) Outcome {
	verdict, detail, _ := strings.Cut(answer, " ")
	if verdict != "ok" {
		return Outcome{Failure: cmp.Or(strings.ToLower(detail), "the answer is cut short")}
	} else if t.Kind != Ask {
		return Outcome{}
	}
	packet, _ := base64.StdEncoding.DecodeString(detail) // what is damaged is too short for a header
	header, err := new(dnsmessage.Parser).Start(packet)
	if err != nil || !header.Response {
		return Outcome{Failure: "the answer is not DNS"}
	}
	return Outcome{Code: header.RCode}
}
