//go:build linux

package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi" //nolint:gosec // Its flaw ended with Go 1.6.3.
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

const githubToken = "dummy-token-of-the-forge"

// A github stands in for GitHub Enterprise Server, as the REST API's documentation describes
// it. It has the repository acme/shop, which maria and bot may write to, and pages of one item.
type github struct {
	repo string

	mu       sync.Mutex
	pulls    []*githubPull
	comments []string
	// faults holds, by route, what the next requests get in place of an answer.
	faults map[string][]http.HandlerFunc
	// limitedUntil is the end of a rate limit, and early counts the requests before it.
	limitedUntil time.Time
	early        int
	// gitsSeen counts the processes that were searched for the token.
	gitsSeen int
}

type githubPull struct {
	Number   int          `json:"number"`
	URL      string       `json:"html_url"`
	State    string       `json:"state"`
	Body     string       `json:"body"`
	MergedAt *time.Time   `json:"merged_at"`
	Head     githubBranch `json:"head"`
	Base     githubBranch `json:"base"`
}

type githubBranch struct {
	Ref  string `json:"ref"`
	Repo struct {
		ID int `json:"id"`
	} `json:"repo"`
}

const (
	openRoute       = "POST /api/v3/repos/acme/shop/pulls"
	listRoute       = "GET /api/v3/repos/acme/shop/pulls"
	permissionRoute = "GET /api/v3/repos/acme/shop/collaborators/{user}/permission"
)

// startGitHub serves a copy of the workspace's repository, and gives the fixture's daemons the token.
func (f *fixture) startGitHub() *github {
	f.Unconfined("git clone -q --bare . ../github/acme/shop.git; git remote add origin ../github/acme/shop.git")
	g, mux := &github{faults: map[string][]http.HandlerFunc{}}, http.NewServeMux()
	git := &cgi.Handler{Path: e2e.Must(exec.LookPath("git"))(f), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.Root + "/github", "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bot"}}
	mux.HandleFunc("/acme/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != githubToken {
			http.Error(w, "Bad credentials", http.StatusUnauthorized)
			return
		}
		// git is running now, and has the token.
		_, encoded, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		for pid, line := range e2e.ProcessesUnder(os.Getpid()) {
			environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // It may have ended.
			shown := line + string(environ)
			if strings.Contains(line, g.repo) && strings.HasPrefix(path.Base(strings.Split(line, "\x00")[0]), "git") {
				f.WantTexts("a process of git", shown, "!"+githubToken, "!"+encoded)
				g.locked(func() { g.gitsSeen++ })
			}
		}
		git.ServeHTTP(w, r)
	})
	for route, answer := range map[string]func(http.ResponseWriter, *http.Request) (int, any){
		"GET /api/v3/user": func(http.ResponseWriter, *http.Request) (int, any) { return 200, json.RawMessage(`{"login": "bot"}`) },
		permissionRoute:    g.permission, listRoute: g.list, openRoute: g.open, listRoute + "/{number}": g.edit,
		"PATCH /api/v3/repos/acme/shop/pulls/{number}":          g.edit,
		"POST /api/v3/repos/acme/shop/issues/{number}/comments": g.comment,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, answer) })
	}
	server := httptest.NewServer(mux)
	f.Cleanup(server.Close)
	g.repo = server.URL + "/acme/shop"
	f.Env = append(f.Env, api.ForgeTokenVariable+"="+githubToken+"\r\n")
	return g
}

func (g *github) serve(w http.ResponseWriter, r *http.Request, answer func(http.ResponseWriter, *http.Request) (int, any)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Now().Before(g.limitedUntil) {
		g.early++
	}
	switch faults := g.faults[r.Pattern]; {
	case r.Header.Get("Authorization") != "Bearer "+githubToken:
		http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
	case len(faults) > 0:
		g.faults[r.Pattern] = faults[1:]
		faults[0](w, r)
	default:
		status, body := answer(w, r)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // The client notices.
	}
}

// locked runs use while no request is served.
func (g *github) locked(use func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	use()
}

func (g *github) primaryLimit(w http.ResponseWriter, _ *http.Request) {
	g.limitedUntil = time.Now().Add(3 * time.Second).Truncate(time.Second)
	w.Header().Set("X-Ratelimit-Remaining", "0")
	w.Header().Set("X-Ratelimit-Reset", fmt.Sprint(g.limitedUntil.Unix()))
	http.Error(w, `{"message": "API rate limit exceeded for user ID 1."}`, http.StatusForbidden)
}

func (g *github) secondaryLimit(w http.ResponseWriter, _ *http.Request) {
	g.limitedUntil = time.Now().Add(2 * time.Second)
	w.Header().Set("Retry-After", "2")
	http.Error(w, `{"message": "You have exceeded a secondary rate limit.",
		"documentation_url": "https://docs.github.com/rest/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"}`, http.StatusTooManyRequests)
}

func (g *github) permission(_ http.ResponseWriter, r *http.Request) (int, any) {
	switch r.PathValue("user") {
	case "maria", "bot":
		return 200, json.RawMessage(`{"permission": "write", "role_name": "maintain"}`)
	case "helper":
		return 200, json.RawMessage(`{"permission": "read", "role_name": "triage"}`)
	}
	return 404, json.RawMessage(`{"message": "Not Found"}`)
}

func (g *github) list(w http.ResponseWriter, r *http.Request) (int, any) {
	query := r.URL.Query()
	found := slices.DeleteFunc(slices.Clone(g.pulls), func(p *githubPull) bool {
		return query.Get("state") != "all" && p.State != "open" || query.Has("head") && query.Get("head") != "acme:"+p.Head.Ref
	})
	slices.Reverse(found)
	page, _ := strconv.Atoi(query.Get("page"))
	page = max(page, 1)
	if page < len(found) {
		query.Set("page", fmt.Sprint(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	return 200, append([]*githubPull{}, found[min(page-1, len(found)):min(page, len(found))]...)
}

// open would make a second pull request for a branch, which GitHub refuses only while the first is open.
func (g *github) open(_ http.ResponseWriter, r *http.Request) (int, any) {
	var asked struct{ Title, Head, Base, Body string }
	if json.NewDecoder(r.Body).Decode(&asked) != nil || asked.Title == "" || len([]rune(asked.Body)) > 65536 {
		return 422, json.RawMessage(`{"message": "Validation Failed"}`)
	}
	number := 100 + len(g.pulls)
	g.pulls = append(g.pulls, &githubPull{
		Number: number, URL: fmt.Sprint(g.repo, "/pull/", number), State: "open", Body: asked.Body,
		Head: githubBranch{Ref: strings.TrimPrefix(asked.Head, "acme:")}, Base: githubBranch{Ref: asked.Base},
	})
	return 201, g.pulls[len(g.pulls)-1]
}

func (g *github) edit(_ http.ResponseWriter, r *http.Request) (int, any) {
	for _, p := range g.pulls {
		if fmt.Sprint(p.Number) == r.PathValue("number") && (r.Method == http.MethodGet || json.NewDecoder(r.Body).Decode(p) == nil) {
			return 200, p
		}
	}
	return 404, json.RawMessage(`{"message": "Not Found"}`)
}

func (g *github) comment(_ http.ResponseWriter, r *http.Request) (int, any) {
	var asked struct{ Body string }
	if json.NewDecoder(r.Body).Decode(&asked) != nil {
		return 422, json.RawMessage(`{"message": "Validation Failed"}`)
	}
	g.comments = append(g.comments, asked.Body)
	return 201, json.RawMessage(`{"id": 1}`)
}
