package approval

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"
)

// promptTimeout keeps a terminal that nobody watches from holding a run for ever.
const promptTimeout = 5 * time.Minute

// A Terminal asks the person at the controlling terminal. It never reads
// standard input, which belongs to the command.
type Terminal struct{}

// Ask shows the request and reads the answer.
func (Terminal) Ask(ctx context.Context, req *Request) (Answer, error) {
	tty := openTerminal()
	if tty == nil {
		return Answer{}, ErrUnanswered
	}
	defer tty.Close()
	if !readsLines(tty) || req.AdminOnly && os.Geteuid() != 0 {
		return Answer{}, ErrUnanswered
	}
	ctx, cancel := context.WithTimeout(ctx, promptTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = tty.SetDeadline(time.Now()) })() // A terminal takes deadlines.

	// An earlier command may have left text concealed, or another character set on.
	fmt.Fprint(tty, "\x1b[0m\x1b(B\x0f\n")
	Describe(tty, req)
	answer, err := ReadAnswer(tty, req, true)
	if err != nil {
		fmt.Fprintln(os.Stderr)
	}
	return answer, err
}

// ReadAnswer prompts at a terminal that shows req, until an answer is typed.
// Unless mayShorten, it takes only whole words.
func ReadAnswer(tty io.ReadWriter, req *Request, mayShorten bool) (Answer, error) {
	prompt := fmt.Sprintf("Approve? Type %s, or no", listScopes(req.Scopes))
	if req.Held == nil {
		prompt += fmt.Sprintf("; a time may follow, as in \"%s 30m\"", req.Scopes[0])
	}
	for lines := bufio.NewScanner(tty); ; {
		fmt.Fprint(tty, prompt, ": ")
		if !lines.Scan() {
			return Answer{}, ErrUnanswered
		}
		answer, err := parseTyped(lines.Text(), req.Scopes, mayShorten)
		if err == nil {
			answer.By, answer.Admin = Person("terminal")
			return answer, nil
		}
		fmt.Fprintln(tty, err)
	}
}

func parseTyped(line string, offered []Scope, mayShorten bool) (answer Answer, err error) {
	words := slices.DeleteFunc(strings.Fields(strings.ToLower(line)), func(word string) bool { return word == "for" })
	if len(words) == 0 || len(words) > 2 {
		return answer, errors.New("that is no answer")
	}
	if len(words) == 2 {
		if answer.For, err = ParseLifetime(words[1]); err != nil {
			return answer, err
		}
	}
	shortFor := func(word string) bool { return word == words[0] || mayShorten && strings.HasPrefix(word, words[0]) }
	if shortFor("no") || shortFor("refuse") {
		return answer, nil
	}
	// Only the narrowest scope may be shortened: "a" could mean approve or abort, and "s" skip.
	if shortFor("yes") || shortFor(string(Once)) {
		words[0] = string(Once)
	}
	answer.Scope = Scope(words[0])
	if !slices.Contains(offered, answer.Scope) {
		return Answer{}, errors.New("that is not on offer: type the whole word")
	}
	return answer, nil
}

// ParseLifetime reads how long a grant is to last: a Go duration, or days as in 7d.
func ParseLifetime(text string) (time.Duration, error) {
	spelled, factor := text, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, "0123456789") == "" && len(days) < 5 {
		spelled, factor = days+"h", 24
	}
	if d, err := time.ParseDuration(spelled); err == nil && d > 0 {
		return d * factor, nil
	}
	return 0, fmt.Errorf("%+.40q is no length of time: write one such as 30m, 8h or 7d", text)
}

// Person names the user of this process, who answers by the given means, and
// reports whether that is an administrator.
func Person(means string) (by string, admin bool) {
	name := fmt.Sprintf("uid %d", os.Geteuid())
	if account, err := user.LookupId(fmt.Sprint(os.Geteuid())); err == nil {
		name = account.Username
	}
	admin = os.Geteuid() == 0
	if admin && os.Getenv("SUDO_USER") != "" {
		name = os.Getenv("SUDO_USER") + " as " + name
	}
	return name + " (" + means + ")", admin
}
