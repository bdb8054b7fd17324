package edgelist

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGroupNeighborsAcrossTasksAndBuckets(t *testing.T) {
	const nodeCount, edgeCount = 3<<minBucketShift + 5, endpointsPerTask/2 + 1000
	rng, expected := rand.New(rand.NewPCG(1, 2)), make([][]int32, nodeCount)
	var endpoints []int32
	for range edgeCount { // includes repeated edges and self-loops
		from, to := rng.Int32N(nodeCount), rng.Int32N(50)*(nodeCount/50)
		endpoints, expected[from] = append(endpoints, from, to), append(expected[from], to)
		expected[to] = append(expected[to], from)
	}
	offsets, neighbors, err := groupNeighbors(t.Context(), nodeCount, endpoints, make([]int64, len(endpoints)), 3)
	if err != nil {
		t.Fatal(err)
	}
	for node, row := range expected {
		slices.Sort(row)
		if actual, row := neighbors[offsets[node]:offsets[node+1]], slices.Compact(row); !slices.Equal(actual, row) {
			t.Fatalf("node %d has the neighbors %v, expected %v", node, actual, row)
		}
	}
}
