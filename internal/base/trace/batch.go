package trace

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	maxBatch = 512
	// maxQueue bounds the spans that wait for a slow collector. Later ones are lost.
	maxQueue = 2048
)

// A batcher exports ended spans in the background.
type batcher struct {
	exporter *exporter
	warn     func(error)
	warned   sync.Once

	full, closing, done chan struct{}
	abort               context.CancelFunc

	mu       sync.Mutex
	queue    []*spanData
	overflow int
	closed   bool
}

func startBatcher(e *exporter, warn func(error)) *batcher {
	ctx, abort := context.WithCancel(context.Background())
	b := &batcher{
		exporter: e, warn: warn, abort: abort,
		full: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	go b.run(ctx)
	return b
}

func (b *batcher) add(span *spanData) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
	case len(b.queue) == maxQueue:
		b.overflow++
	default:
		if b.queue = append(b.queue, span); len(b.queue) == maxBatch {
			select {
			case b.full <- struct{}{}:
			default:
			}
		}
	}
}

func (b *batcher) run(ctx context.Context) {
	defer close(b.done)
	defer b.exporter.transport.CloseIdleConnections()
	ticker := time.NewTicker(b.exporter.delay)
	defer ticker.Stop()
	for last := false; !last; b.flush(ctx) {
		select {
		case <-ticker.C:
		case <-b.full:
		case <-b.closing:
			last = true
		}
	}
}

func (b *batcher) flush(ctx context.Context) {
	b.mu.Lock()
	spans, overflow := b.queue, b.overflow
	b.queue, b.overflow = nil, 0
	b.mu.Unlock()
	if overflow > 0 {
		b.lost(fmt.Errorf("over %d spans were waiting for it", maxQueue))
	}
	for batch := range slices.Chunk(spans, maxBatch) {
		if err := b.exporter.export(ctx, batch); err != nil {
			b.lost(err)
		}
	}
}

// lost warns once, so that a dead collector does not fill a long session's terminal.
func (b *batcher) lost(why error) {
	b.warned.Do(func() {
		b.warn(fmt.Errorf("spans did not reach the collector at %s: %w: check it, or turn traces off with OTEL_SDK_DISABLED=true", b.exporter.endpoint.Host, why))
	})
}

func (b *batcher) close() {
	b.mu.Lock()
	if !b.closed {
		b.closed = true
		close(b.closing)
	}
	b.mu.Unlock()
	// One time-out covers every batch that is left.
	defer time.AfterFunc(b.exporter.timeout, b.abort).Stop()
	<-b.done
}
