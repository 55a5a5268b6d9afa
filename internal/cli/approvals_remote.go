package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
	"github.com/remit/remit/internal/gate/approval"
)

// A request is a local one, or with a Task the dispatcher's.
type request struct {
	*approval.Request
	Task string `json:"task,omitempty"`
}

// A requestCall reads or changes one request of the dispatcher.
type requestCall func(ctx context.Context, c *client.Client, id string) (api.Request, error)

// orDispatcher returns the local store's answer, unless that store lacks the request and there is a dispatcher.
func orDispatcher(ctx context.Context, url, id string, local func(*approval.Store, string) (*approval.Request, error), call requestCall) (request, error) {
	store, err := openApprovals()
	if err != nil {
		return request{}, err
	}
	req, localErr := local(store, id)
	if !errors.Is(localErr, approval.ErrNoRequest) {
		return request{Request: req}, localErr
	}
	c, err := client.Find(os.Getenv, url)
	if errors.Is(err, client.ErrNoDispatcher) {
		return request{}, localErr
	}
	var found api.Request
	if err == nil {
		defer c.Close()
		found, err = call(ctx, c, id)
	}
	if err != nil && api.StatusOf(err) == 0 {
		err = fmt.Errorf("there is no local request %.40q, and the dispatcher gave no answer: %w", id, err)
	}
	return request{&found.Request, found.Task}, err
}

// dispatcherRequests returns the tasks' requests, oldest first, and none without a dispatcher.
func dispatcherRequests(ctx context.Context, url string, all bool) (requests []request, err error) {
	c, err := client.Find(os.Getenv, url)
	if errors.Is(err, client.ErrNoDispatcher) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer c.Close()
	// A daemon that hangs must not hold up the local list for long.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	found, err := allPages(func(cursor string) ([]api.Request, string, error) {
		page, err := c.Requests(ctx, api.RequestFilter{All: all, Cursor: cursor, Limit: api.MaxPage})
		return page.Requests, page.Next, err
	})
	if err != nil {
		return nil, err
	}
	for _, req := range slices.Backward(found) {
		requests = append(requests, request{&req.Request, req.Task})
	}
	return requests, nil
}
