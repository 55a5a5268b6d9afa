package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
)

type budgetFunc func(ctx context.Context, least, fair, most float64) (float64, func(float64, bool), error)

func (f budgetFunc) Reserve(ctx context.Context, least, fair, most float64) (float64, func(float64, bool), error) {
	return f(ctx, least, fair, most)
}

func TestBudgetPaysForDescendants(t *testing.T) {
	model := scripted.New(scripted.Script{"hi": {{Usage: scripted.Usage{OutputTokens: 100}}}})
	g := start(t, apiKey, model)
	var paid []float64
	root := g.Open(nil, 0, Options{Budget: budgetFunc(func(_ context.Context, least, fair, most float64) (float64, func(float64, bool), error) {
		if !near(fair-least, (fairOutput-leastOutput)*20e-6) || !near(most-least, (128000-leastOutput)*20e-6) {
			t.Errorf("asked for %v, %v and %v", least, fair, most)
		}
		return least, func(cost float64, _ bool) { paid = append(paid, cost) }, nil
	})})
	status, text := post(g.Open(root, 0, Options{}), messagesPath, body("hi", streamed))
	root.Close()
	if status != 200 || model.Requests()[0].MaxTokens != leastOutput || len(paid) != 1 || paid[0] == 0 || paid[0] != root.Tree().CostUSD {
		t.Errorf("paid %v for %d %s", paid, status, text)
	}
}

func TestBudgetRefuses(t *testing.T) {
	for _, c := range []struct {
		err    error
		status int
		spent  Spent
	}{
		{fmt.Errorf("drawing: %w", Spent("today's budget is spent")), 402, "today's budget is spent"},
		{errors.New("hidden.example.test is down"), 503, ""},
	} {
		model := scripted.New(nil)
		a := start(t, apiKey, model).Open(nil, 1, Options{Budget: budgetFunc(func(context.Context, float64, float64, float64) (float64, func(float64, bool), error) {
			return 0, nil, c.err
		})})
		status, text := post(a, messagesPath, body("hi", ""))
		a.Close()
		if status != c.status || strings.Contains(text, "hidden") || a.Spent() != c.spent {
			t.Errorf("%v: %d %s", c.err, status, text)
		}
		if len(model.Requests()) != 0 || a.reserved != 0 || a.Tree() != (Usage{}) {
			t.Errorf("%v: $%v is reserved, and %+v used", c.err, a.reserved, a.Tree())
		}
	}
}

func TestCloseEndsAWaitForTheBudget(t *testing.T) {
	waiting := make(chan struct{})
	a := start(t, apiKey, scripted.New(nil)).Open(nil, 1, Options{Budget: budgetFunc(func(ctx context.Context, _, _, _ float64) (float64, func(float64, bool), error) {
		close(waiting)
		<-ctx.Done()
		return 0, nil, ctx.Err()
	})})
	go post(a, messagesPath, body("hi", ""))
	<-waiting
	if a.Close(); a.reserved != 0 || a.Spent() != "" {
		t.Errorf("$%v is reserved", a.reserved)
	}
}

func TestCloseHangsUp(t *testing.T) {
	server, closed := httptest.NewUnstartedServer(scripted.New(nil)), make(chan struct{})
	server.Config.ConnState = func(_ net.Conn, s http.ConnState) {
		if s == http.StateClosed {
			close(closed)
		}
	}
	server.Start()
	defer server.Close()
	g, err := New(Config{Getenv: environment(apiKey, secret, "ANTHROPIC_BASE_URL", server.URL)})
	if err != nil {
		t.Fatal(err)
	}
	g.transport.(*http.Transport).IdleConnTimeout = 0
	a := g.Open(nil, 0, Options{})
	if status, text := post(a, messagesPath, body("hi", "")); status != 200 {
		t.Fatal(status, text)
	}
	a.Close()
	g.Close()
	<-closed
}
