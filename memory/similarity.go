package memory

import (
	"context"
	"fmt"
	"time"
)

const queryTimeout = 30 * time.Second

// similarity compares a question with texts, which are named by their hashes.
type similarity func(hashes []uint64) []float32

// embedQuery starts to embed a question. The function that it returns waits
// for that, for searchWait at most; its result is nil if there are no vectors
// to go by. While one question is overdue, others do not wait at all.
func (q *queue) embedQuery(ctx context.Context, text string) func() similarity {
	q.mu.Lock()
	e, overdue := q.embedder, q.overdue
	skip := e == nil || *overdue > 0
	q.mu.Unlock()
	if skip {
		return func() similarity { return nil }
	}
	var result similarity
	var late, ended bool // guarded by q.mu, as is result
	done := make(chan struct{})
	deadline := time.Now().Add(searchWait)
	q.goroutines.run(func(ctx context.Context) {
		defer close(done)
		compare := q.compare(ctx, e, text)
		q.mu.Lock()
		defer q.mu.Unlock()
		if result, ended = compare, true; late {
			*overdue--
		}
	})
	return func() similarity {
		select {
		case <-done:
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
			return nil
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		if late = !ended; late {
			*overdue++
		}
		return result
	}
}

func (q *queue) compare(ctx context.Context, e Embedder, text string) similarity {
	set, err := q.load(ctx, e)
	if err != nil || set.Len() == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, fmt.Errorf("no answer within %v", queryTimeout))
	defer cancel()
	vectors, err := embed(ctx, e, []string{head(text, maxEmbedBytes)})
	if _, _, failed := q.worker.state(); err == nil && failed != nil { // it is back
		q.notify()
		q.worker.wake()
	}
	if q.record(e, err) != nil || q.matchSize(set, vectors[0]) != nil {
		return nil
	}
	return func(hashes []uint64) []float32 { return set.Cosines(vectors[0], hashes) }
}
