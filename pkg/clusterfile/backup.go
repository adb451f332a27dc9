package clusterfile

import (
	"cmp"
	"time"

	"github.com/slipway/slipway/internal/operator/agekeys"
)

const mostSnapshots = 1000

// Interval returns Every, or its default.
func (b Backup) Interval() time.Duration { return cmp.Or(b.Every.Duration(), 12*time.Hour) }

// Kept returns Keep, or its default.
func (b Backup) Kept() int { return *cmp.Or(b.Keep, new(5)) }

// Encrypts reports whether there are recipients, or a passphrase.
func (b Backup) Encrypts() bool { return len(b.Recipients) > 0 || b.passphrase().given() }

// Passphrase returns the passphrase, from wherever it is given, or "" if it is not.
func (b Backup) Passphrase() (string, error) { return b.passphrase().read() }

func (b Backup) passphrase() password {
	return password{key: "passphrase", env: b.PassphraseEnv, file: b.PassphraseFile}
}

func (b Backup) validate(r *report) {
	const path = "spec.backup"
	if keep := b.Kept(); keep < 0 || keep > mostSnapshots {
		r.add(path+".keep", "must be from 0 to %d", mostSnapshots)
	}
	if b.PassphraseEnv != "" && !variableName.MatchString(b.PassphraseEnv) {
		r.add(path+".passphraseEnv", "must be the name of a variable, without $")
	}
	switch {
	case b.PassphraseEnv != "" && b.PassphraseFile != "":
		r.add(path+".passphraseFile", "give only one of passphraseEnv and passphraseFile")
	case b.passphrase().given() && len(b.Recipients) > 0:
		r.add(path+".recipients", "an age file has either recipients or a passphrase; remove one of them")
	}
	sound := true
	for i, recipient := range b.Recipients {
		if _, err := agekeys.Recipient(recipient); err != nil {
			r.add(item(path+".recipients", i), "%v", err)
			sound = false
		}
	}
	if _, err := agekeys.Recipients(b.Recipients); sound && err != nil {
		r.add(path+".recipients", "%v", err)
	}
}
