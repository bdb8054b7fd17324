// Package pipeline overlaps the sequential reading of a file, the parallel decoding of its parts, and their use.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"sync"
)

// Stages are the steps that each item passes through. Items are reused, so that they can keep their buffers.
type Stages[T any] struct {
	// Read fills the next item, or returns io.EOF. One goroutine calls it.
	Read func(*T) error
	// Decode completes an item.
	Decode func(*T) error
	// Workers is the number of goroutines that call Decode.
	Workers int
	// ItemCount limits the items in memory, including the one that the caller holds.
	ItemCount int
}

type job[T any] struct {
	item T
	done chan error
}

// Run yields the items in the order of Read, up to the first error. An item is valid until the next one. No
// goroutine outlives the sequence.
func (s Stages[T]) Run(ctx context.Context) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// free holds unused jobs, pending those that await Decode, and ordered all jobs in the order of Read.
		free, pending, ordered := make(chan *job[T], s.ItemCount), make(chan *job[T], s.ItemCount), make(chan *job[T], s.ItemCount)
		for range s.ItemCount {
			free <- &job[T]{done: make(chan error, 1)}
		}
		defer close(free)
		running.Go(func() { s.readItems(ctx, free, pending, ordered) })
		for range s.Workers {
			running.Go(func() { s.decodeItems(ctx, pending) })
		}
		for j := range ordered {
			err := <-j.done
			if err = cmp.Or(ctx.Err(), err); errors.Is(err, io.EOF) || !yield(&j.item, err) || err != nil {
				return
			}
			free <- j
		}
	}
}

func (s Stages[T]) readItems(ctx context.Context, free <-chan *job[T], pending, ordered chan<- *job[T]) {
	defer close(pending)
	for j := range free {
		err := ctx.Err()
		if err == nil {
			err = s.Read(&j.item)
		}
		if err != nil {
			j.done <- err
		} else {
			pending <- j
		}
		if ordered <- j; err != nil {
			return
		}
	}
}

func (s Stages[T]) decodeItems(ctx context.Context, pending <-chan *job[T]) {
	for j := range pending {
		err := ctx.Err()
		if err == nil {
			err = s.Decode(&j.item)
		}
		j.done <- err
	}
}
