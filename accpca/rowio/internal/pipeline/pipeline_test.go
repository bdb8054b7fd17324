package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
)

// newSquares returns stages that square the integers below count, and fail at failingValue.
func newSquares(count, failingValue int, failure error) Stages[int] {
	next := 0
	return Stages[int]{
		Read: func(item *int) error {
			if *item, next = next, next+1; *item == count {
				return io.EOF
			}
			return nil
		},
		Decode: func(item *int) error {
			if *item == failingValue {
				return failure
			}
			*item *= *item
			return nil
		},
		Workers: 3, ItemCount: 4,
	}
}

func TestItemsArriveInOrderUpToTheFirstError(t *testing.T) {
	failure := errors.New("failure")
	for failingValue, expectedErr := range map[int]error{70: failure, 100: nil} {
		var actual, expected []int
		var actualErr error
		for item, err := range newSquares(100, failingValue, failure).Run(t.Context()) {
			if actualErr = err; err == nil {
				actual = append(actual, *item)
			}
		}
		for i := range failingValue {
			expected = append(expected, i*i)
		}
		if !slices.Equal(actual, expected) || !errors.Is(actualErr, expectedErr) {
			t.Errorf("failingValue %d gives %v and the error %v", failingValue, actual, actualErr)
		}
	}
}

func TestEndlessInputStopsOnBreakAndOnCancellation(t *testing.T) {
	for range newSquares(-1, -1, nil).Run(t.Context()) {
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range newSquares(-1, -1, nil).Run(ctx) {
		errs = append(errs, err)
		cancel()
	}
	if !slices.Equal(errs, []error{nil, context.Canceled}) {
		t.Errorf("the errors are %v, expected nil and then context.Canceled", errs)
	}
}
