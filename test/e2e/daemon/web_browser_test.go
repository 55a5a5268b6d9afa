//go:build linux

package daemon

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/remit/remit/test/e2e"
)

// A browser is headless Chromium on a daemon's page. The test fails if the page
// throws, breaks its content policy, logs an error, or calls another origin.
type browser struct {
	*daemon
	tab context.Context

	watching sync.Mutex
	faults   []string
	loads    int
	// expectFailures lets requests to the daemon fail, which the console notes too.
	expectFailures bool
}

func (d *daemon) openPage() *browser {
	d.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		d.Fatalf("%v: run scripts/install-tools", err)
	}
	home := e2e.Must(os.MkdirTemp(d.Root, "browser-"))(d)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.UserDataDir(home+"/profile"),
		chromedp.Env("HOME="+home), chromedp.WindowSize(1280, 900), chromedp.DisableGPU, chromedp.StartTimeout(e2e.WaitLimit),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		// Chromium looks up its maker's hosts at every start.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, release := chromedp.NewExecAllocator(context.WithoutCancel(d.Context()), options...)
	b := &browser{daemon: d}
	b.tab, _ = chromedp.NewContext(allocator, chromedp.WithListener(b.observe))
	d.Cleanup(release)
	d.Check(chromedp.Do(b.tab))

	console, watched := chromedp.Console(b.tab), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range console {
			if err != nil {
				return
			}
			b.heard(message)
		}
	}()
	d.Cleanup(func() {
		under := e2e.ProcessesUnder(chromedp.FromContext(b.tab).Browser.Process().Pid)
		if err := chromedp.Cancel(b.tab); err != nil {
			d.Error(err)
		}
		<-watched
		d.AwaitGone(under)
		b.watching.Lock()
		defer b.watching.Unlock()
		for _, fault := range b.faults {
			d.Error(fault)
		}
	})
	// The page's periodic load would hide a stream that does not work.
	e2e.Must(chromedp.Call(b.tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: "setInterval = () => 0"}))(d)
	b.do("open the page", chromedp.Navigate(d.url))
	return b
}

// openTab opens a view in a new tab of the same browser, as a link does.
func (b *browser) openTab(view string) *browser {
	b.Helper()
	other := &browser{daemon: b.daemon}
	tab, closeTab := chromedp.NewContext(b.tab)
	other.tab = tab
	b.Cleanup(closeTab)
	b.Check(chromedp.Do(tab))
	other.do("open a tab", chromedp.Navigate(b.url+"/#/"+view))
	return other
}

func (b *browser) observe(event any) {
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		b.watching.Lock()
		defer b.watching.Unlock()
		// A data URL is the browser's own icon in a date field.
		if !strings.HasPrefix(event.Request.URL, b.url+"/") && !strings.HasPrefix(event.Request.URL, "data:image/svg") {
			b.faults = append(b.faults, "the page asked for "+event.Request.URL)
		}
		if event.Type == network.ResourceTypeDocument {
			b.loads++
		}
	case *page.EventJavascriptDialogOpening:
		// The answer cannot come while this listener runs. Without it the next step fails.
		go func() {
			_, _ = chromedp.Call(b.tab, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}()
	}
}

func (b *browser) heard(message chromedp.ConsoleMessage) {
	b.watching.Lock()
	defer b.watching.Unlock()
	if message.Source != "network" || !b.expectFailures {
		b.faults = append(b.faults, fmt.Sprintf("the console says %s (%s:%d)", message, message.URL, message.Line))
	}
}

func (b *browser) allowFailedRequests() {
	b.watching.Lock()
	defer b.watching.Unlock()
	b.expectFailures = true
}

func (b *browser) wantNoReload() {
	b.Helper()
	b.watching.Lock()
	defer b.watching.Unlock()
	if b.loads != 1 {
		b.Errorf("the page was loaded %d times", b.loads)
	}
}

func (b *browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, e2e.WaitLimit)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.Fatalf("cannot %s: %v; the page shows:\n%s", what, err, b.eval("document.body.innerText"))
	}
}

// eval returns the value of a JavaScript expression, as text.
func (b *browser) eval(format string, args ...any) string {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, e2e.WaitLimit)
	defer cancel()
	return e2e.Must(chromedp.Run(ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")")))(b)
}

// find is JavaScript for the first visible element that matches selector and holds text.
func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.innerText.includes(%q))", selector, text)
}

func (b *browser) until(condition string) {
	b.Helper()
	b.do("find "+condition, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		return e2e.Refusal(chromedp.Run(ctx, chromedp.Poll[bool]("Boolean("+condition+")", chromedp.WithPollingInterval(25*time.Millisecond), chromedp.WithPollingTimeout(0))))
	}))
}

// see waits for each text to be shown in an element that matches selector.
func (b *browser) see(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until(find(selector, text))
	}
}

// click presses a control that nothing covers. It aims and presses in one step, since a live page moves.
func (b *browser) click(label string) {
	b.Helper()
	b.until(`((control) => {
		if (!control) return false;
		control.scrollIntoView({block: "center"});
		const box = control.getClientRects()[0];
		if (!control.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
		control.click();
		return true;
	})(` + find("a, button, summary, label.check", label) + ")")
}

// fill types into the field of that name.
func (b *browser) fill(name, text string) {
	b.Helper()
	field := find("[name="+name+"]", "")
	b.until(field)
	b.do("fill in "+name, chromedp.SendKeys(chromedp.JSPath(field), text))
}

// save clicks a control, and returns the file that the browser saves under that name.
func (b *browser) save(label, name string) string {
	b.Helper()
	folder := e2e.Must(os.MkdirTemp(b.Root, "downloads-"))(b)
	e2e.Must(chromedp.CallBrowser(b.tab, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder}))(b)
	b.click(label)
	var data []byte
	b.Eventually("the download of "+name, func() bool {
		data, _ = os.ReadFile(folder + "/" + name)
		return len(data) > 0
	})
	return string(data)
}

func (b *browser) signIn(token string) {
	b.Helper()
	b.fill("token", token)
	b.click("Sign in")
	b.see(".link", "Live")
}

// visit goes to a view as a link does, and waits for its texts.
func (b *browser) visit(view string, texts ...string) {
	b.Helper()
	b.eval("location.hash = %q", "#/"+view)
	b.see("main", texts...)
}
