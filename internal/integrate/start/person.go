package start

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/sandbox"
)

const (
	// answerTimeout keeps a terminal that nobody watches from holding the agent for ever.
	answerTimeout = 5 * time.Minute
	// After maxDeclined questions in a row without a yes, or one that is dismissed, none is shown for quietTime.
	maxDeclined = 3
	quietTime   = 2 * time.Minute
	// maxWaiting bounds the questions that wait for their turn.
	maxWaiting = 4
)

// A person answers at the terminal that the agent is joined to, one question at
// a time. A request that is not put to them stays for remit approve.
type person struct {
	terminal atomic.Pointer[sandbox.Terminal]
	waiting  atomic.Int32
	// turn is held during a question, and guards the rest.
	turn       chan struct{}
	declined   int
	quietUntil time.Time
}

func newPerson() *person { return &person{turn: make(chan struct{}, 1)} }

func (p *person) lend(t sandbox.Terminal) { p.terminal.Store(&t) }

// Ask implements [approval.Approver].
func (p *person) Ask(ctx context.Context, req *approval.Request) (answer approval.Answer, err error) {
	terminal := p.terminal.Load()
	defer p.waiting.Add(-1)
	if p.waiting.Add(1) > maxWaiting+1 || terminal == nil || req.AdminOnly && os.Geteuid() != 0 {
		return answer, approval.ErrUnanswered
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return answer, approval.ErrUnanswered
	}
	if time.Now().Before(p.quietUntil) {
		return answer, approval.ErrUnanswered
	}
	asking, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var shown bool
	err = (*terminal).Borrow(asking, func(screen io.ReadWriter, rows int) (err error) {
		shown = true
		answer, err = question(screen, rows, req)
		return err
	})
	if shown {
		// A question that the agent withdrew counts as declined, so that it cannot flash them.
		p.count(err == nil && answer.Scope != "", err != nil && ctx.Err() == nil)
	}
	if err != nil {
		return answer, approval.ErrUnanswered
	}
	return answer, nil
}

// An ownApprover answers for the agent's own run, whose changes to protected paths are put to the person once it is over.
type ownApprover struct {
	*person
	tty *os.File
}

func (o ownApprover) Ask(ctx context.Context, req *approval.Request) (approval.Answer, error) {
	terminal := o.terminal.Load()
	if terminal == nil || !(*terminal).Closed() || ctx.Err() != nil {
		return o.person.Ask(ctx, req)
	}
	sandbox.DiscardInput(o.tty)
	return approval.Terminal{}.Ask(ctx, req)
}

func (p *person) count(approved, dismissed bool) {
	p.declined++
	if approved {
		p.declined = 0
	}
	if dismissed || p.declined >= maxDeclined {
		p.declined, p.quietUntil = 0, time.Now().Add(quietTime)
	}
}

// question shows all of a request, a page at a time as the screen cannot be scrolled, and reads the answer.
func question(screen io.ReadWriter, rows int, req *approval.Request) (approval.Answer, error) {
	var text strings.Builder
	approval.Describe(&text, req)
	const promptRows = 3
	lines := slices.Collect(strings.Lines(text.String()))
	perPage := max(cmp.Or(rows, 24)-promptRows, 1)
	pages := slices.Collect(slices.Chunk(lines, perPage))
	for i, page := range pages {
		fmt.Fprint(screen, strings.Join(page, ""))
		if i < len(pages)-1 {
			fmt.Fprint(screen, "Press Enter for the rest. ")
			if !bufio.NewScanner(screen).Scan() {
				return approval.Answer{}, approval.ErrUnanswered
			}
		}
	}
	fmt.Fprintf(screen, "remit asks, and the agent cannot answer. Ctrl-C stops questions for %.0f minutes.\n", quietTime.Minutes())
	return approval.ReadAnswer(screen, req, false)
}
