package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"sync"
	"sync/atomic"
	"time"
)

// Usage is what requests consumed.
type Usage struct {
	Requests         int     `json:"requests"`
	InputTokens      int     `json:"input_tokens"`
	OutputTokens     int     `json:"output_tokens"`
	CacheReadTokens  int     `json:"cache_read_tokens"`
	CacheWriteTokens int     `json:"cache_write_tokens"`
	CostUSD          float64 `json:"cost_usd"`
}

func (u *Usage) add(v Usage) {
	u.Requests += v.Requests
	u.InputTokens += v.InputTokens
	u.OutputTokens += v.OutputTokens
	u.CacheReadTokens += v.CacheReadTokens
	u.CacheWriteTokens += v.CacheWriteTokens
	u.CostUSD += v.CostUSD
}

// A Call is one request for a message that went upstream.
type Call struct {
	// Provider names the API, as OpenTelemetry's GenAI conventions do.
	Provider          string
	Model, ResponseID string
	Start, End        time.Time
	Usage             Usage
	// Estimated is set if the usage was not all reported, or the model has no known price.
	Estimated bool
	// Status is the upstream's HTTP status, or 0 if it gave none.
	Status int
}

// Options are an account's callbacks and shared budget. They may run concurrently, and must not
// call [Account.Close].
type Options struct {
	// Key is the credential that the agent presents. The default is a random one.
	Key string
	// ServerTool decides whether a request may have the API act for it. The
	// name is WebSearch, WebFetch, or else the feature's type in the API.
	// If ServerTool is nil, all of them are refused.
	ServerTool func(name string) error
	// Metered is told of each of the account's own calls once it is charged.
	Metered func(Call)
	// Stopped, if set, reports whether the agent has been told to end. It takes
	// a moment to do so, in which it must not start another paid request.
	Stopped func() bool
	// Budget, if set, also pays for each request. Beneath an account that has
	// one, that one pays instead.
	Budget Budget
}

// An Account is one agent's access to the model.
type Account struct {
	gateway *Gateway
	parent  *Account
	limit   float64
	options Options
	dummy   credential
	slots   chan struct{}
	// last is the latest of its requests that the API has counted.
	last atomic.Pointer[countedRequest]
	// failure is that of its latest request for a message.
	failure atomic.Pointer[string]
	// outage is set if the provider is to blame for that.
	outage atomic.Pointer[Outage]
	// maxThinking is the step to which its thinking budget was lowered, or 0.
	maxThinking atomic.Int64

	ctx    context.Context
	cancel context.CancelFunc
	// active counts the requests of the account and its descendants.
	active sync.WaitGroup

	// The rest is guarded by gateway.mu.
	own, tree    Usage
	reserved     float64
	reservations int
	children     int
	spent        Spent
	closed       bool
}

// Open returns an account that also spends from parent, which may be nil.
// A limitUSD of 0 gives it no limit of its own.
func (g *Gateway) Open(parent *Account, limitUSD float64, o Options) *Account {
	a := &Account{
		gateway: g, parent: parent, limit: limitUSD, options: o,
		dummy: credential{g.upstream.variable(), cmp.Or(o.Key, "remit-"+rand.Text())},
		slots: make(chan struct{}, maxParallel),
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	ctx := context.Background()
	if parent != nil {
		ctx = parent.ctx
		parent.children++
		if parent.options.Budget != nil {
			a.options.Budget = parent.options.Budget
		}
	}
	a.ctx, a.cancel = context.WithCancel(ctx)
	return a
}

// Env returns the variables that point an agent at baseURL, with a credential
// that is good for this account alone.
func (a *Account) Env(baseURL string) []string {
	env := a.otherEnv(baseURL)
	if _, ok := a.gateway.upstream.(services); !ok {
		env = append(env, "ANTHROPIC_BASE_URL="+baseURL, a.dummy.variable+"="+a.dummy.secret)
	}
	return append(env, a.gateway.upstream.agentEnv(baseURL, a.dummy)...)
}

// Own returns what the account's own requests consumed.
func (a *Account) Own() Usage {
	a.gateway.mu.Lock()
	defer a.gateway.mu.Unlock()
	return a.own
}

// Tree returns what the account and its descendants consumed.
func (a *Account) Tree() Usage {
	a.gateway.mu.Lock()
	defer a.gateway.mu.Unlock()
	return a.tree
}

// Spent says which budget refused one of the account's own requests, or is "".
func (a *Account) Spent() Spent {
	a.gateway.mu.Lock()
	defer a.gateway.mu.Unlock()
	return a.spent
}

// Failure says why the account's latest answer did not arrive whole, or is "".
// An agent sees only that its connection was dropped.
func (a *Account) Failure() string {
	if failure := a.failure.Load(); failure != nil {
		return *failure
	}
	return ""
}

// TakeOutage returns, once, the outage that the account's latest request met, or nil.
func (a *Account) TakeOutage() *Outage { return a.outage.Swap(nil) }

// Busy reports whether one of the account's own requests waits for money or for the model.
func (a *Account) Busy() bool { return len(a.slots) > 0 }

// Close ends the connections and requests of the account and its descendants,
// and waits until their cost is settled. It may be called more than once.
func (a *Account) Close() {
	a.gateway.mu.Lock()
	if !a.closed && a.parent != nil {
		a.parent.children--
	}
	a.closed = true
	a.cancel()
	a.gateway.mu.Unlock()
	a.active.Wait()
	a.last.Store(nil)
}

// payers yields the account and its ancestors.
func (a *Account) payers() iter.Seq[*Account] {
	return func(yield func(*Account) bool) {
		for p := a; p != nil && yield(p); {
			p = p.parent
		}
	}
}

// enter makes Close wait for leave, unless it is too late for that.
func (a *Account) enter() bool {
	a.gateway.mu.Lock()
	defer a.gateway.mu.Unlock()
	if a.ctx.Err() != nil {
		return false
	}
	for p := range a.payers() {
		p.active.Add(1)
	}
	return true
}

func (a *Account) leave() {
	for p := range a.payers() {
		p.active.Done()
	}
}
