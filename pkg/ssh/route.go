package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const maxHops = 16

// hop is a Target with every setting decided.
type hop struct {
	host string
	port int
	user string

	// key is the text of the one key to use, if it is given.
	key          string
	keyFiles     []string
	certificates []string
	// usualKeys says that keyFiles are the default ones, which nobody named.
	usualKeys bool
	// onlyKeyFiles leaves out the agent's other keys.
	onlyKeyFiles bool
	agent        string
	passphrase   string
	password     string
	isBastion    bool

	// knownAs is the host and port to look for in known_hosts files.
	knownAs    string
	knownHosts []string
	pins       []pin
	strict     bool
}

func (h *hop) address() string { return net.JoinHostPort(h.host, strconv.Itoa(h.port)) }

func (h *hop) String() string { return h.user + "@" + h.address() }

// route returns the hops to a target, which is the last of them.
func (d *Dialer) route(target Target, defaultUser string, depth int) ([]*hop, error) {
	if depth > maxHops {
		return nil, fmt.Errorf("the bastions of %s form a loop: give the first one `ProxyJump none` in %s", target.Host, d.options.ConfigFile)
	}
	last, s, err := d.resolve(target, defaultUser)
	if err != nil {
		return nil, err
	}
	bastions, bastionUser := target.Bastions, "root"
	if len(bastions) == 0 {
		// A ProxyJump leads where it does for ssh, which logs in under the local name.
		bastionUser = cmp.Or(localUser(), "root")
		if bastions, err = configuredBastions(s); err != nil {
			return nil, err
		}
	}
	var hops []*hop
	for i, bastion := range bastions {
		bastion.Strict = bastion.Strict || target.Strict
		if i == 0 {
			hops, err = d.route(bastion, bastionUser, depth+1)
		} else {
			var next *hop
			next, _, err = d.resolve(bastion, bastionUser)
			hops = append(hops, next)
		}
		if err != nil {
			return nil, err
		}
		hops[len(hops)-1].isBastion = true
	}
	return append(hops, last), nil
}

func configuredBastions(s *settings) ([]Target, error) {
	proxy := s.first("proxyjump", "proxycommand")
	if len(proxy.args) == 0 || strings.EqualFold(proxy.args[0], "none") {
		return nil, nil
	}
	if proxy.keyword == "proxycommand" {
		return nil, fmt.Errorf("%s: the ProxyCommand for %s is not supported: use ProxyJump, or name a bastion", proxy.place, s.alias)
	}
	var bastions []Target
	for text := range strings.SplitSeq(proxy.args[0], ",") {
		parsed, err := url.Parse("ssh://" + strings.TrimPrefix(text, "ssh://"))
		if err != nil || parsed.Hostname() == "" {
			return nil, fmt.Errorf("%s: ProxyJump takes [USER@]HOST[:PORT], separated by commas", proxy.place)
		}
		port, _ := strconv.Atoi(parsed.Port()) // digits, or none
		bastions = append(bastions, Target{Host: parsed.Hostname(), Port: port, User: parsed.User.Username()})
	}
	return bastions, nil
}

func (d *Dialer) resolve(target Target, defaultUser string) (*hop, *settings, error) {
	if target.Host == "" {
		return nil, nil, errors.New("an SSH host has no address")
	}
	config, err := d.config()
	if err != nil {
		return nil, nil, err
	}
	s := &settings{alias: strings.Trim(target.Host, "[]"), user: target.User}
	s.collect(config)
	for _, place := range s.skipped {
		d.logf("%s: left out for %s, because only all, final, host, originalhost, user and localuser are matched", place, s.alias)
	}

	h := &hop{
		host: s.hostName(), port: target.Port, user: s.userName(defaultUser),
		passphrase: target.KeyPassphrase, password: target.Password,
		strict: target.Strict || s.isOn("stricthostkeychecking"),
	}
	if h.port == 0 {
		if h.port, err = strconv.Atoi(cmp.Or(s.value("port"), "22")); err != nil {
			return nil, nil, fmt.Errorf("%s: Port is not a number", s.first("port").place)
		}
	}
	if h.port < 1 || h.port > 65535 {
		return nil, nil, fmt.Errorf("the SSH port of %s must be from 1 to 65535, not %d", target.Host, h.port)
	}
	if h.pins, err = parsePins(target.HostKeys); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", target.Host, err)
	}

	h.knownAs = strings.ToLower(h.address())
	if alias := s.value("hostkeyalias"); alias != "" {
		h.knownAs = net.JoinHostPort(strings.ToLower(alias), "22")
	}
	h.knownHosts = []string{filepath.Join(d.home, ".ssh", "known_hosts")}
	if files := s.first("userknownhostsfile").args; len(files) > 0 {
		h.knownHosts = d.expandPaths(h, s, files...)
	}
	d.chooseKeys(h, s, target.KeyFile)
	if h.key = target.Key; h.key != "" {
		h.keyFiles, h.usualKeys, h.onlyKeyFiles = nil, false, true
	}
	return h, s, nil
}

func (d *Dialer) chooseKeys(h *hop, s *settings, keyFile string) {
	h.certificates = d.expandPaths(h, s, s.values("certificatefile")...)
	h.onlyKeyFiles = keyFile != "" || s.isOn("identitiesonly")
	switch configured := s.values("identityfile"); {
	case keyFile != "":
		h.keyFiles = []string{expandHome(keyFile, d.home)}
	case len(configured) > 0:
		h.keyFiles = d.expandPaths(h, s, configured...)
	default:
		h.usualKeys = true
		h.keyFiles = d.expandPaths(h, s, "~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
	}
	if agent := s.value("identityagent"); agent == "" || agent == "SSH_AUTH_SOCK" {
		h.agent = cmp.Or(os.Getenv("SSH_AUTH_SOCK"), defaultAgent)
	} else if paths := d.expandPaths(h, s, agent); len(paths) > 0 {
		h.agent = paths[0]
	}
}

// expandPaths fills in the configuration's tokens and variables, and drops "none".
func (d *Dialer) expandPaths(h *hop, s *settings, paths ...string) []string {
	tokens := strings.NewReplacer("%%", "%", "%d", d.home, "%h", h.host, "%n", s.alias, "%p", strconv.Itoa(h.port),
		"%k", cmp.Or(s.value("hostkeyalias"), s.alias), "%r", h.user, "%u", localUser(), "%i", strconv.Itoa(os.Getuid()))
	var expanded []string
	for _, path := range paths {
		if !strings.EqualFold(path, "none") {
			expanded = append(expanded, expandHome(tokens.Replace(os.ExpandEnv(path)), d.home))
		}
	}
	return expanded
}
