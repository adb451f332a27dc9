package ssh

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gossh "golang.org/x/crypto/ssh"
)

const (
	byKey       = "publickey"
	byPassword  = "password"
	byQuestions = "keyboard-interactive"
)

var (
	passwordQuestion = regexp.MustCompile(`(?i)password`)
	codeQuestion     = regexp.MustCompile(`(?i)\bcode\b|passcode|\btoken\b|\botp\b|one-time`)
)

// login offers each of a hop's credentials at most once, over as many connections as MaxAuthTries
// makes that take.
type login struct {
	dialer *Dialer
	hop    *hop
	// untried are the keys that are left.
	untried                       []identity
	passwordTried, questionsTried bool
	// password is the one that was sent, if any.
	password string
	// lastKey is the name of the key that was offered last.
	lastKey string

	tried, allowed []string
	problems       []error
	// waitForUser runs what may ask the user, with the connection's deadline lifted.
	waitForUser func(func())
}

func (d *Dialer) newLogin(ctx context.Context, h *hop) *login {
	l := &login{dialer: d, hop: h}
	l.untried, l.problems = d.identities(ctx, h)
	// The hosts of a cluster mostly share a key, and each wrong one counts against MaxAuthTries.
	if worked := d.lastGoodKey.Load(); worked != nil {
		if i := slices.IndexFunc(l.untried, func(key identity) bool { return key.name == *worked }); i > 0 {
			l.untried = slices.Concat(l.untried[i:i+1], l.untried[:i], l.untried[i+1:])
		}
	}
	return l
}

// next returns the next thing to try, or the login's failure.
func (l *login) next(ctx context.Context, state *gossh.ClientAuthContext) (gossh.AuthMethod, error) {
	l.allowed = state.AllowedMethods
	// A password that was given goes before keys that were merely found.
	passwordFirst := l.hop.password != "" && l.hop.usualKeys
	if passwordFirst {
		if method := l.nextPassword(ctx, state); method != nil {
			return method, nil
		}
	}
	if method := l.nextKey(ctx); method != nil {
		return method, nil
	}
	if method := l.nextPassword(ctx, state); method != nil {
		return method, nil
	}
	return nil, l.failure()
}

// hasMore reports that a further connection would have something new to offer.
func (l *login) hasMore() bool {
	canType := l.hop.password != "" || l.dialer.options.Prompt != nil
	return len(l.untried) > 0 && slices.Contains(l.allowed, byKey) ||
		canType && !l.passwordTried && !l.questionsTried && (slices.Contains(l.allowed, byPassword) || slices.Contains(l.allowed, byQuestions))
}

func (l *login) nextKey(ctx context.Context) gossh.AuthMethod {
	for len(l.untried) > 0 && slices.Contains(l.allowed, byKey) {
		key := l.untried[0]
		l.untried = l.untried[1:]
		open := func() (signer gossh.Signer, err error) {
			l.waitForUser(func() { signer, err = key.open(ctx) })
			return signer, l.note(err)
		}
		if key.public == nil {
			signer, err := open()
			if err != nil {
				continue
			}
			key.public = signer.PublicKey()
			l.untried = append(certified(key, append([]string{key.name + "-cert.pub"}, l.hop.certificates...)), l.untried...)
		}
		l.tried, l.lastKey = append(l.tried, "key "+key.name), key.name
		return gossh.PublicKeys(lazySigner{key.public, open})
	}
	return nil
}

func (l *login) nextPassword(ctx context.Context, state *gossh.ClientAuthContext) gossh.AuthMethod {
	if l.hop.password == "" && l.dialer.options.Prompt == nil {
		return nil
	}
	// Both methods check the same password, and a second failure may lock the account.
	rejected := l.passwordTried && !slices.Contains(state.PartialSuccessMethods, byPassword)
	switch {
	case !l.passwordTried && slices.Contains(l.allowed, byPassword):
		l.tried = append(l.tried, byPassword)
		return gossh.PasswordCallback(func() (string, error) { return l.usePassword(ctx) })
	case !l.questionsTried && !rejected && slices.Contains(l.allowed, byQuestions):
		l.tried, l.questionsTried = append(l.tried, byQuestions), true
		return gossh.KeyboardInteractive(func(_, _ string, questions []string, echoed []bool) ([]string, error) {
			answers := make([]string, len(questions))
			for i, question := range questions {
				var err error
				if answers[i], err = l.answer(ctx, oneLine(question), echoed[i]); err != nil {
					return nil, err
				}
			}
			return answers, nil
		})
	}
	return nil
}

func (l *login) usePassword(ctx context.Context) (password string, err error) {
	l.passwordTried = true
	if l.password = l.hop.password; l.password != "" {
		return l.password, nil
	}
	// Hosts share an answer; a bastion, which others may run, does not get theirs.
	whose := l.hop.user
	if l.hop.isBastion {
		whose = l.hop.String()
	}
	l.waitForUser(func() { l.password, err = l.dialer.askOnce(ctx, "SSH password for "+whose+": ") })
	return l.password, l.note(err)
}

func (l *login) answer(ctx context.Context, question string, echoed bool) (answer string, err error) {
	switch maybePassword := !echoed && !codeQuestion.MatchString(question); {
	case maybePassword && !l.passwordTried:
		return l.usePassword(ctx)
	case maybePassword && passwordQuestion.MatchString(question):
		return "", l.note(fmt.Errorf("the host went on to ask %q: the password is wrong or has expired", question))
	}
	// A code is good for one login, so its answer is not shared.
	l.waitForUser(func() {
		answer, err = begin(func() (string, error) { return l.dialer.ask(l.hop.String() + ": " + question + " ") }).wait(ctx)
	})
	if err != nil {
		return "", l.note(fmt.Errorf("the host asked %q: %w", question, err))
	}
	return answer, nil
}

// note keeps an error for the failure's message, since the handshake goes on without it.
func (l *login) note(err error) error {
	if err != nil && !slices.ContainsFunc(l.problems, func(known error) bool { return errors.Is(known, err) }) {
		l.problems = append(l.problems, err)
	}
	return err
}

func (l *login) failure() error {
	const most = 6
	tried := l.tried
	if len(tried) > most {
		tried = slices.Concat(tried[:most-2], []string{fmt.Sprintf("%d more", len(tried)-most+1)}, tried[len(tried)-1:])
	}
	text := "tried " + strings.Join(tried, ", ")
	if len(tried) == 0 {
		text = "there is no key or password to try"
	}
	text += "; the host accepts " + oneLine(strings.Join(l.allowed, ", "))
	for _, problem := range l.problems {
		text += "; " + problem.Error()
	}
	return fmt.Errorf("%w for %s: %s", ErrAuthentication, l.hop, text)
}
