package edgelist

import (
	"context"
	"math/bits"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rows"
)

// nodeIndex assigns ids to names in the order of their first appearance.
type nodeIndex struct {
	ids   map[string]int64
	names []string
}

func (n *nodeIndex) assignID(name string) int64 {
	id, known := n.ids[name]
	if !known {
		if n.ids == nil {
			n.ids = map[string]int64{}
		}
		id = int64(len(n.names))
		n.ids[name], n.names = id, append(n.names, name)
	}
	return id
}

// endpointsPerTask is the size of a parallel task on the endpoints. It is even, so that no edge is split.
const endpointsPerTask = 1 << 18

// forEachEndpointRange calls visit on consecutive ranges of the endpoints in parallel.
func forEachEndpointRange(ctx context.Context, workers, endpointCount int, visit func(task, from, to int)) error {
	return parallel.Run(ctx, workers, countTasks(endpointCount), func(_, task int) {
		visit(task, task*endpointsPerTask, min((task+1)*endpointsPerTask, endpointCount))
	}, nil)
}

func countTasks(endpointCount int) int {
	return (endpointCount + endpointsPerTask - 1) / endpointsPerTask
}

// compactNodeIDs returns the rank of each id among the distinct ids, and the distinct ids in order.
func compactNodeIDs(ctx context.Context, ids []int64, workers int) (ranks []int32, distinct []int64, err error) {
	ranks = kernel.Make[int32](len(ids))
	if len(ids) == 0 {
		return ranks, nil, nil
	}
	maxID := slices.Max(ids)
	if maxID >= 8*int64(len(ids)) { // For dense ids, a lookup table is much faster than a map.
		return ranks, compactSparseNodeIDs(ids, ranks), nil
	}
	isUsed, table := make([]uint64, maxID/64+1), kernel.Make[int32](int(maxID)+1) // The bit set stays in cache.
	for _, id := range ids {
		isUsed[uint64(id)/64] |= 1 << (uint64(id) % 64)
	}
	distinct = make([]int64, 0, min(len(table), len(ids)))
	for id := range table {
		if isUsed[id/64]>>(id%64)&1 != 0 {
			table[id], distinct = int32(len(distinct)), append(distinct, int64(id))
		}
	}
	return ranks, distinct, forEachEndpointRange(ctx, workers, len(ids), func(_, from, to int) {
		for e := from; e < to; e++ {
			ranks[e] = table[ids[e]]
		}
	})
}

// compactSparseNodeIDs sets ranks for ids that are too sparse for a lookup table, and returns the sorted distinct ids.
func compactSparseNodeIDs(ids []int64, ranks []int32) (distinct []int64) {
	firstSeenIndex := map[int64]int32{}
	for e, id := range ids {
		n, known := firstSeenIndex[id]
		if !known {
			n = int32(len(distinct))
			firstSeenIndex[id], distinct = n, append(distinct, id)
		}
		ranks[e] = n
	}
	slices.Sort(distinct)
	rankOf := make([]int32, len(distinct))
	for rank, id := range distinct {
		rankOf[firstSeenIndex[id]] = int32(rank)
	}
	for e, n := range ranks {
		ranks[e] = rankOf[n]
	}
	return distinct
}

// A bucket is a range of 2^shift nodes. The limits keep its neighbors in cache, and the output positions of
// all buckets too.
const minBucketShift, maxBucketCountBits = 12, 8

// partitionEntries writes both directions of each edge to entries as node<<32 | neighbor, grouped by the bucket
// of the node. It returns the offset of each bucket.
func partitionEntries(ctx context.Context, entries []int64, endpoints []int32, bucketCount, shift, workers int) ([]int, error) {
	offsets := make([]int, countTasks(len(endpoints))*bucketCount) // for each task and bucket
	if err := forEachEndpointRange(ctx, workers, len(endpoints), func(task, from, to int) {
		counts := offsets[task*bucketCount:]
		for _, node := range endpoints[from:to] {
			counts[node>>shift]++
		}
	}); err != nil {
		return nil, err
	}
	bucketOffsets, total := make([]int, bucketCount+1), 0
	for bucket := range bucketCount {
		for i := bucket; i < len(offsets); i += bucketCount {
			offsets[i], total = total, total+offsets[i]
		}
		bucketOffsets[bucket+1] = total
	}
	return bucketOffsets, forEachEndpointRange(ctx, workers, len(endpoints), func(task, from, to int) {
		next := offsets[task*bucketCount:]
		for e := from; e < to; e++ {
			offset := &next[endpoints[e]>>shift]
			entries[*offset] = int64(endpoints[e])<<32 | int64(endpoints[e^1])
			*offset++
		}
	})
}

// sortBucket writes the sorted, distinct neighbors of the nodes from firstNode on to neighbors, and the number
// that each node has to degrees. It returns their sum.
func sortBucket(degrees []int, neighbors []int32, entries []int64, firstNode int) (neighborCount int) {
	for _, entry := range entries {
		degrees[int(entry>>32)-firstNode]++
	}
	next, start := degrees, 0
	for i, degree := range degrees {
		next[i], start = start, start+degree
	}
	for _, entry := range entries {
		offset := &next[int(entry>>32)-firstNode]
		neighbors[*offset] = int32(entry)
		*offset++
	}
	start = 0
	for i, end := range next {
		row := neighbors[start:end]
		slices.Sort(row)
		degrees[i], start = copy(neighbors[neighborCount:], slices.Compact(row)), end
		neighborCount += degrees[i]
	}
	return neighborCount
}

// groupNeighbors returns the sorted, distinct neighbors of each node in CSR form. It sorts by bucket first, because
// a single counting sort has a cache miss for each edge. scratch is as long as endpoints.
func groupNeighbors(ctx context.Context, n int, endpoints []int32, scratch []int64, workers int) (rowOffsets []int, neighbors []int32, err error) {
	shift := max(minBucketShift, bits.Len(uint(n))-maxBucketCountBits)
	bucketCount := (n-1)>>shift + 1
	bucketOffsets, err := partitionEntries(ctx, scratch, endpoints, bucketCount, shift, workers)
	if err != nil {
		return nil, nil, err
	}
	rowOffsets, neighbors = kernel.Make[int](n+1), kernel.Make[int32](len(endpoints))
	neighborCounts := make([]int, bucketCount)
	err = parallel.Run(ctx, workers, bucketCount, func(_, bucket int) {
		from, to, firstNode := bucketOffsets[bucket], bucketOffsets[bucket+1], bucket<<shift
		neighborCounts[bucket] = sortBucket(rowOffsets[1+firstNode:][:min(1<<shift, n-firstNode)], neighbors[from:to], scratch[from:to], firstNode)
	}, nil)
	entryCount := 0
	for bucket, count := range neighborCounts { // closes the gaps that repeated edges leave
		entryCount += copy(neighbors[entryCount:], neighbors[bucketOffsets[bucket]:][:count])
	}
	for i := range n {
		rowOffsets[i+1] += rowOffsets[i]
	}
	return rowOffsets, neighbors[:entryCount], err
}

// buildAdjacency builds the symmetric adjacency matrix. Edge e joins endpoints[2e] and endpoints[2e+1]; a
// repeated edge counts once. It overwrites parsed.endpoints.
func buildAdjacency(ctx context.Context, nodes []string, endpoints []int32, parsed *edges, workers int) (*rows.CSR, error) {
	n, weights := len(nodes), parsed.weights
	if n == 0 {
		return nil, schema.ErrEmpty
	}
	rowOffsets, neighbors, err := groupNeighbors(ctx, n, endpoints, parsed.endpoints, workers)
	if err != nil {
		return nil, err
	}
	entryCount := len(neighbors)
	values := kernel.Make[float64](entryCount)
	if err := forEachEndpointRange(ctx, workers, entryCount, func(_, from, to int) {
		for e := from; e < to; e++ {
			values[e] = 1
		}
	}); err != nil {
		return nil, err
	}
	hasWeight := make([]bool, min(entryCount, 2*len(weights)))
	for e := range 2 * len(weights) {
		i, j, weight := endpoints[e], endpoints[e^1], weights[e/2]
		offset, _ := slices.BinarySearch(neighbors[rowOffsets[i]:rowOffsets[i+1]], j)
		if offset += rowOffsets[i]; hasWeight[offset] && values[offset] != weight {
			return nil, option.Errorf("the edge between %.60q and %.60q has the weights %v and %v, so the graph is not symmetric; to ignore the weights, name only the two node fields with %v", nodes[i], nodes[j], values[offset], weight, option.Columns)
		}
		values[offset], hasWeight[offset] = weight, true
	}
	return rows.NewCSR(n, n, rowOffsets, neighbors, values)
}
