package server

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

func (s *server) addUpkeep() {
	d := s.Dispatcher
	answer(s, operation("POST /v1/prune", "prune", "Remove the tasks that had ended by some time"),
		func(ctx context.Context, c dispatch.Caller, in *withBody[api.Prune]) (api.Pruned, error) {
			return d.Prune(ctx, c, in.Body)
		})

	const sqliteType = "application/vnd.sqlite3"
	backup := operation("GET /v1/backup", "getBackup", "Download a consistent copy of the database")
	route(s, respondWith(backup, "A SQLite file, whichever database the daemon has", sqliteType, &huma.Schema{Type: "string", Format: "binary"}),
		func(ctx context.Context, c dispatch.Caller, _ *nothing) (huma.StreamResponse, error) {
			file, err := d.Backup(ctx, c)
			return huma.StreamResponse{Body: func(h huma.Context) {
				defer file.Close()
				if info, err := file.Stat(); err == nil {
					h.SetHeader("Content-Length", strconv.FormatInt(info.Size(), 10))
				}
				h.SetHeader("Content-Type", sqliteType)
				h.SetStatus(http.StatusOK)
				_, _ = io.Copy(h.BodyWriter(), file) // The client sees that the body is short.
			}}, err
		})
}

func (s *server) addWebhooks() {
	d := s.Dispatcher
	create(s, operation("POST /v1/webhooks", "addWebhook", "Add a webhook, whose secret is shown this once"),
		func(ctx context.Context, c dispatch.Caller, in *withBody[api.NewWebhook]) (created[api.Webhook], error) {
			hook, err := d.AddWebhook(ctx, c, in.Body)
			return created[api.Webhook]{"/v1/webhooks/" + hook.ID, hook}, err
		})
	answer(s, operation("GET /v1/webhooks", "listWebhooks", "List the webhooks"),
		func(ctx context.Context, c dispatch.Caller, _ *nothing) (api.Webhooks, error) {
			return d.Webhooks(ctx, c)
		})
	route(s, operation("DELETE /v1/webhooks/{id}", "deleteWebhook", "Delete a webhook"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (nothing, error) {
			return nothing{}, d.DeleteWebhook(ctx, c, in.ID)
		})
}
