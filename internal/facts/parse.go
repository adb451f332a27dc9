package facts

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"strconv"
	"strings"
)

const capSysResource = 24

// parser holds what one line leaves for the next.
type parser struct {
	*Facts
	unitName string
	unit     Unit
	complete bool
}

func parse(output string) (*Facts, error) {
	p := parser{Facts: &Facts{
		Proxy: map[string]string{}, Files: map[string]File{}, Contents: map[string][]byte{},
		Units: map[string]Unit{}, Programs: map[string]bool{}, Images: map[string]string{},
	}}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		// The value may be a secret, so an error names only the key.
		if !p.take(key, value) {
			return nil, fmt.Errorf("the node's answer about %q cannot be read", key)
		}
	}
	if !p.complete {
		return nil, errors.New("the node's facts end early")
	}
	p.endUnit()
	// No limit reads as a huge one on cgroup v1.
	if p.Limit.MemoryBytes >= p.Capacity.MemoryBytes {
		p.Limit.MemoryBytes = 0
	}
	if p.Limit.MilliCPUs >= p.Capacity.MilliCPUs {
		p.Limit.MilliCPUs = 0
	}
	return p.Facts, nil
}

func (p *parser) take(key, value string) (understood bool) {
	switch key {
	case "hostname":
		p.Hostname = value
	case "machine":
		p.Arch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(value)
	case "kernel":
		p.Kernel = value
	case "systemd":
		p.Systemd = true
	case "shared-kernel":
		p.SharedKernel = true
	case "cgroup":
		p.CgroupV2 = value == "2"
	case "capabilities":
		set, err := strconv.ParseUint(value, 16, 64)
		p.CanProtectFromOOM = set&(1<<capSysResource) != 0
		return err == nil
	case "cpus":
		p.Capacity.MilliCPUs = 1000 * number(value)
	case "memory-kib":
		p.Capacity.MemoryBytes = number(value) << 10
	case "cpu-limit":
		if quota, period, _ := strings.Cut(value, " "); number(period) > 0 {
			p.Limit.MilliCPUs = 1000 * number(quota) / number(period)
		}
	case "memory-limit":
		p.Limit.MemoryBytes = number(value)
	case "address":
		p.takeAddress(value)
	case "proxy":
		if name, setting, _ := strings.Cut(value, "="); setting != "" {
			p.Proxy[strings.ToUpper(name)] = setting
		}
	case "program":
		p.Programs[value] = true
	case "content":
		encoded, path, _ := strings.Cut(value, " ")
		content, err := base64.StdEncoding.DecodeString(encoded)
		p.Contents[path] = content
		return err == nil
	case "stat":
		return p.takeStat(value)
	case "checksum":
		sum, path, _ := strings.Cut(value, "  ")
		if file, found := p.Files[path]; found {
			file.SHA256 = sum
			p.Files[path] = file
		}
	case "unit":
		p.takeUnit(value)
	case "image":
		if name, digest, ok := PinnedImage(value); ok {
			p.Images[name] = digest
		}
	case "drift":
		p.Drift = append(p.Drift, value)
	case "end":
		p.complete = true
	}
	return true
}

// number reads "max", "-1" and the like as zero.
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return max(n, 0)
}

func (p *parser) takeAddress(value string) {
	text, rest, _ := strings.Cut(value, " ")
	mtu, link, _ := strings.Cut(rest, " ")
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		// The address of a point-to-point link comes without a length.
		address, err := netip.ParseAddr(text)
		if err != nil {
			return
		}
		prefix = netip.PrefixFrom(address, address.BitLen())
	}
	p.Addresses = append(p.Addresses, Address{Prefix: prefix, Link: link, MTU: int(number(mtu))})
}

func (p *parser) takeStat(value string) bool {
	fields := strings.SplitN(value, " ", 3)
	if len(fields) < 3 {
		return true // the rest of a file name that holds a line break
	}
	mode, err := strconv.ParseUint(fields[0], 8, 32)
	p.Files[fields[2]] = File{Mode: fs.FileMode(mode).Perm(), Size: number(fields[1])}
	return err == nil
}

// takeUnit reads `systemctl show`, whose properties come in any order and whose units are apart
// by an empty line.
func (p *parser) takeUnit(value string) {
	switch property, setting, _ := strings.Cut(value, "="); property {
	case "Id":
		p.unitName = setting
	case "ActiveState":
		p.unit.Active = setting == "active"
	case "UnitFileState":
		p.unit.Enabled = setting == "enabled"
	case "":
		p.endUnit()
	}
}

func (p *parser) endUnit() {
	if p.unit != (Unit{}) {
		p.Units[p.unitName] = p.unit
	}
	p.unitName, p.unit = "", Unit{}
}

// PinnedImage reads a line of `ctr images ls`. An image is pinned only after its import has
// ended, so the others do not count.
func PinnedImage(line string) (name, digest string, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < 3 || !strings.Contains(line, "io.cri-containerd.pinned=pinned") {
		return "", "", false
	}
	return fields[0], fields[2], true
}
