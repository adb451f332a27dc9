package facts

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

const capSysResource = 24

// parser holds what one line leaves for the next.
type parser struct {
	*Facts
	unitName string
	unit     Unit
	clock    time.Time
	complete bool
}

// parse reads an answer that was given between the times asked and answered.
func parse(output string, asked, answered time.Time) (*Facts, error) {
	p := parser{Facts: &Facts{
		Proxy: map[string]string{}, Files: map[string]File{}, Contents: map[string][]byte{},
		Units: map[string]Unit{}, Programs: map[string]bool{}, Images: map[string]string{},
		Modules: map[string]bool{}, Sysctls: map[string]bool{}, Disks: map[string]Disk{},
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
	if p.clock.After(answered) {
		p.ClockSkew = p.clock.Sub(answered).Truncate(time.Second)
	} else if p.clock.Before(asked) {
		p.ClockSkew = p.clock.Sub(asked).Truncate(time.Second)
	}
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
	case "machine-id":
		p.MachineID = value
	case "time":
		p.clock = time.Unix(number(value), 0)
	case "enforces":
		p.EnforcesPolicy = true
	case "swap":
		p.Swap = true
	case "firewall":
		name, version, _ := strings.Cut(value, " ")
		p.Firewall, p.FirewallVersion = Firewall(name), version
	case "controllers":
		p.Controllers = append(p.Controllers, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
	case "brief":
		p.Brief = true
	case "route":
		p.takeRoute(strings.Fields(value))
	case "resolved":
		p.takeResolved(value)
	case "nft":
		p.NFTVersion = value
	case "socket":
		p.takeSocket(value)
	case "inotify-instances":
		p.Inotify.Instances = number(value)
	case "inotify-watches":
		p.Inotify.Watches = number(value)
	case "match":
		p.Matches = append(p.Matches, value)
	case "restriction":
		if p.Restrictions == nil {
			p.Restrictions = map[string][]Restriction{}
		}
		kind, path, _ := strings.Cut(value, " ")
		p.Restrictions[path] = append(p.Restrictions[path], Restriction(kind))
	case "module":
		p.Modules[value] = true
	case "sysctl":
		p.Sysctls[value] = true
	case "entry":
		p.Entries = append(p.Entries, value)
	case "disk":
		if fields := strings.SplitN(value, " ", 4); len(fields) == 4 {
			block := number(fields[0])
			p.Disks[fields[3]] = Disk{Size: block * number(fields[1]), Free: block * number(fields[2])}
		}
	case "machine":
		p.Arch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(value)
	case "kernel":
		p.Kernel = value
	case "unset-option":
		p.UnsetOptions = append(p.UnsetOptions, value)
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
	case "deprecated":
		if prefix, ok := parsePrefix(value); ok {
			p.Deprecated = append(p.Deprecated, prefix.Addr())
		}
	case "proxy":
		if name, setting, _ := strings.Cut(value, "="); setting != "" {
			p.Proxy[strings.ToUpper(name)] = unquote(setting)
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
	case "docker-image":
		if p.DockerImages == nil {
			p.DockerImages = map[string]string{}
		}
		name, id, _ := strings.Cut(value, " ")
		p.DockerImages[name] = id
	case "listed":
		p.ImagesListed = p.ImagesListed || value == "image"
		p.DockerImagesListed = p.DockerImagesListed || value == "docker-image"
	case "nvidia":
		has := func(word string) bool { return slices.Contains(strings.Fields(value), word) }
		p.NVIDIA = NVIDIA{
			Device: has("device"), Loaded: has("loaded"), Works: has("works"), Silent: has("silent"), Headers: has("headers"),
			Compiler: has("compiler"), Nouveau: has("nouveau"), SecureBoot: has("secure-boot"),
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

// takeSocket reads a line of `ss`, which has the first program that holds the socket in quotes.
func (p *parser) takeSocket(value string) {
	fields := strings.Fields(value)
	if len(fields) < 5 {
		return
	}
	protocol, address := fields[0], fields[4]
	_, program, _ := strings.Cut(value, `"`)
	program, _, _ = strings.Cut(program, `"`)
	port, err := strconv.ParseUint(address[strings.LastIndex(address, ":")+1:], 10, 16)
	if err != nil {
		return
	}
	socket := Socket{UDP: protocol == "udp", Port: uint16(port), Program: program}
	if p.Sockets = append(p.Sockets, socket); !socket.UDP {
		p.Listening = append(p.Listening, socket.Port)
	}
}

func (p *parser) takeAddress(value string) {
	text, rest, _ := strings.Cut(value, " ")
	mtu, link, _ := strings.Cut(rest, " ")
	if prefix, ok := parsePrefix(text); ok {
		p.Addresses = append(p.Addresses, Address{Prefix: prefix, Link: link, MTU: int(number(mtu))})
	}
}

// parsePrefix allows for `ip` leaving out the length of a single address.
func parsePrefix(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

func (p *parser) takeResolved(value string) {
	text, name, _ := strings.Cut(value, " ")
	if address, err := netip.ParseAddr(text); err == nil {
		if p.Resolved == nil {
			p.Resolved = map[string][]netip.Addr{}
		}
		p.Resolved[name] = append(p.Resolved[name], address)
	}
}

// takeRoute leaves out the routes that lead nowhere, such as blackholes.
func (p *parser) takeRoute(words []string) {
	for i, word := range words {
		if gateway, err := netip.ParseAddr(word); err == nil && i > 0 && words[i-1] == "via" && !slices.Contains(p.Gateways, gateway) {
			p.Gateways = append(p.Gateways, gateway)
		}
	}
	link := slices.Index(words, "dev") + 1
	if link == 0 || link == len(words) {
		return
	}
	prefix, ok := parsePrefix(words[0])
	if words[0] == "default" {
		prefix, ok = netip.PrefixFrom(netip.IPv4Unspecified(), 0), true
		if slices.Contains(words, "pref") { // only IPv6 routes have one
			prefix = netip.PrefixFrom(netip.IPv6Unspecified(), 0)
		}
	}
	if ok {
		p.Routes = append(p.Routes, Route{Prefix: prefix, Link: words[link]})
	}
}

// unquote reads a value as /etc/environment may give it.
func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsRune(`"'`, rune(value[0])) {
		return value[1:last]
	}
	return value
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
