// Package webhook words, signs and sends remitd's notices, in the form of Standard Webhooks.
// Make a webhook's key with [NewSecret], and call [Send] for each delivery.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/daemon/api"
)

// NewSecret returns a new key for signatures.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// Send delivers a notice. The id is the same for each try.
// An error does not hold the webhook's URL, which may be a secret.
func Send(ctx context.Context, hook api.Webhook, id string, notice api.Notice) error {
	notice.Text = text(notice)
	body, err := json.Marshal(notice)
	if hook.Format == api.ChatFormat {
		body, err = json.Marshal(map[string]string{"text": notice.Text})
	}
	if err != nil {
		return err
	}
	signer, err := standardwebhooks.NewWebhook(hook.Secret)
	if err != nil {
		return err
	}
	sent := time.Now()
	signature, err := signer.Sign(id, sent, body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL cannot be read")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, id)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(sent.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", resp.StatusCode)
	}
	return nil
}

func text(n api.Notice) string {
	what := map[api.NoticeType]string{
		api.NoticeApproval: "waits for an approval", api.NoticeNeedsHuman: "needs a person",
		api.NoticeFailed: "failed", api.NoticeDone: "is done", api.NoticeBudget: "ran out of budget",
		api.NoticeTriggered: "was asked for on the forge", api.NoticeOpened: "has a pull request",
		api.NoticeUpdated: "has updated its pull request", api.NoticeNotOpened: "cannot get its work into a pull request",
	}[n.Type]
	t := n.Data.Task
	switch {
	case n.Type == api.NoticeOpened || n.Type == api.NoticeUpdated:
		what += ": " + n.Data.PullRequest.URL
	case n.Type == api.NoticeNotOpened:
		what += ": " + asCode(n.Data.PullRequest.Error)
	case t.Reason != "":
		what += ": " + asCode(t.Reason)
	}
	return fmt.Sprintf("remit: %s (%s) %s %s", asCode(t.Title), t.Agent, what, n.Data.URL)
}

// asCode keeps what an agent may have written from becoming a link, a mention or markup in a chat tool.
func asCode(text string) string {
	return "`" + strings.NewReplacer("`", "'", "&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "\uff20").Replace(safetext.Line(text)) + "`"
}
