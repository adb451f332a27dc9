package clusterfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"
)

// OverrideSSH applies --ssh-user, --ssh-key and --ssh-port to every host; a zero
// value changes nothing. They beat the spec and the groups, but not a port written
// in an address, and leave bastions alone. A relative key starts at the working directory.
func (c *Clusterfile) OverrideSSH(user, key string, port uint16) {
	if key != "" && !homePrefix.MatchString(key) {
		// A path that cannot be resolved is reported when the key is read.
		if absolute, err := absolutePath(key, ""); err == nil {
			key = absolute
		}
	}
	spec := &c.Spec.SSH
	spec.User, spec.PK, spec.Port = cmp.Or(user, spec.User), cmp.Or(key, spec.PK), cmp.Or(port, spec.Port)
	if key != "" {
		spec.PKData = ""
	}
	for i := range c.Spec.Hosts {
		group := &c.Spec.Hosts[i].SSH
		if user != "" {
			group.User = ""
		}
		if key != "" {
			group.PK, group.PKData = "", ""
		}
		if port != 0 {
			group.Port = 0
		}
	}
}

// Over returns a copy of s with its gaps filled from base. The three sources of a
// password count as one field.
func (s SSH) Over(base SSH) SSH { return s.over(base).clone() }

func (s SSH) over(base SSH) SSH {
	s.User = cmp.Or(s.User, base.User)
	s.Port = cmp.Or(s.Port, base.Port)
	if s.PK == "" && s.PKData == "" {
		s.PK, s.PKData = base.PK, base.PKData
	}
	s.PKPasswd = cmp.Or(s.PKPasswd, base.PKPasswd)
	if !s.login().given() {
		s.Passwd, s.PasswdEnv, s.PasswdFile = base.Passwd, base.PasswdEnv, base.PasswdFile
	}
	if !s.sudo().given() {
		s.SudoPasswd, s.SudoPasswdEnv, s.SudoPasswdFile = base.SudoPasswd, base.SudoPasswdEnv, base.SudoPasswdFile
	}
	s.StrictHostKeys = s.StrictHostKeys || base.StrictHostKeys
	if len(s.HostKeys) == 0 {
		s.HostKeys = base.HostKeys
	}
	if s.Bastion == nil {
		s.Bastion = base.Bastion
	}
	return s
}

func (s SSH) clone() SSH {
	s.HostKeys, s.Bastion = slices.Clone(s.HostKeys), slices.Clone(s.Bastion)
	for i := range s.Bastion {
		s.Bastion[i].HostKeys = slices.Clone(s.Bastion[i].HostKeys)
	}
	return s
}

func (s SSH) validate(path string, r *report) {
	validateUser(s.User, path+".user", r)
	s.login().validate(path, r)
	s.sudo().validate(path, r)
	validateHostKeys(s.HostKeys, path+".hostKeys", r)
	if len(s.Bastion) > maxBastions {
		r.add(path+".bastion", "exceeds the limit of %d bastions", maxBastions)
	}
	for i := range s.Bastion {
		s.Bastion[i].validate(item(path+".bastion", i), r)
	}
}

// validate also moves a user and a port out of Host. It never repeats that text,
// which may hold a password.
func (b *Bastion) validate(path string, r *report) {
	at := strings.LastIndex(b.Host, "@")
	user := b.Host[:max(0, at)]
	host, port, ok := parseBastionHost(b.Host[at+1:])
	switch {
	case !ok || at == 0 || !isUser(user):
		r.add(path+".host", "must be [user@]host[:port]; give a password in passwd, and several bastions as a list")
	case user != "" && b.User != "" && user != b.User:
		r.add(path+".user", "differs from the user in host; give it once")
	case port != 0 && b.Port != 0 && port != b.Port:
		r.add(path+".port", "differs from the port in host; give it once")
	default:
		b.Host, b.User, b.Port = host, cmp.Or(b.User, user), cmp.Or(b.Port, port)
	}
	validateUser(b.User, path+".user", r)
	b.login().validate(path, r)
	validateHostKeys(b.HostKeys, path+".hostKeys", r)
}

var sshAlias = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

// parseBastionHost keeps the spelling of a name, which may be an alias in ~/.ssh/config.
func parseBastionHost(text string) (host string, port uint16, ok bool) {
	if host, port, err := splitPort(text); err == nil && sshAlias.MatchString(host) {
		return host, port, true
	}
	return parseHostPort(text)
}

func isUser(name string) bool {
	odd := func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) || c == ':' || c == ',' }
	return !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, odd)
}

func validateUser(name, path string, r *report) {
	if !isUser(name) {
		r.add(path, "is not a login name: it must not have a space, comma or colon, or start with a dash")
	}
}

var fingerprint = regexp.MustCompile(`^SHA256:[A-Za-z0-9+/]{43}=?$`)

// validateHostKeys also trims the pins. It never repeats one, which may be a private key.
func validateHostKeys(pins []string, path string, r *report) {
	for i, pin := range pins {
		pin = strings.TrimSpace(pin)
		if fingerprint.MatchString(pin) {
			pins[i] = strings.TrimSuffix(pin, "=")
			continue
		}
		_, _, before, _, err := ssh.ParseAuthorizedKey([]byte(pin))
		if err != nil || len(before) > 0 || strings.ContainsAny(pin, "\r\n") {
			r.add(item(path, i), "must be a fingerprint that starts with SHA256:, or one public key that starts with its type, such as ssh-ed25519")
		}
		pins[i] = pin
	}
}
