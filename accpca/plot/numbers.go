package plot

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Linspace returns n linearly spaced numbers, including both endpoints.
func Linspace(from, to float64, n int) []float64 {
	if n < 2 {
		return []float64{from}[:max(n, 0)]
	}
	return floats.Span(make([]float64, n), from, to)
}

// Logspace returns n logarithmically spaced numbers, including both endpoints, which must be positive.
func Logspace(from, to float64, n int) []float64 {
	values := Map(Linspace(math.Log(from), math.Log(to), n), math.Exp)
	if n > 0 {
		values[n-1], values[0] = to, from
	}
	return values
}

// Map returns the result of f for each item.
func Map[T, R any](items []T, f func(T) R) []R {
	out := make([]R, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// Floats converts numbers, such as counts of workers, to coordinates.
func Floats[T ~int | ~int64 | ~float32](values []T) []float64 {
	return Map(values, func(v T) float64 { return float64(v) })
}

// consecutiveNumbers returns the n numbers first, first+1, ….
func consecutiveNumbers(first, n int) []float64 {
	return Linspace(float64(first), float64(first+n-1), n)
}
