package cluster

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/cluster/internal/store"
	"github.com/accpca/toolkit/accpca/internal/streaming"
	"github.com/accpca/toolkit/accpca/rowio"
)

// fanIn is the number of results that one merge node reads, one at a time.
const fanIn = 32

// job is one pass over the shards. It executes Task, writes the scores under Model, measures the
// indices of libsvm shards or, if none of those is set, computes the column means of the non-missing values.
//
// A job is a reduction tree. Each leaf reads a group of shards, and each inner node merges the
// results of fanIn children in order. Every node writes its result to its own file, so retries are
// idempotent and the floating-point result does not depend on the number of workers.
type job struct {
	Task       *streaming.Task
	Model      *accpca.Model
	ScorePaths map[string]string // the output path for each shard path

	MeasuresIndices bool

	ReadOptions   rowio.Options
	Groups        [][]store.File
	Key           string // unique to this job
	ScratchPrefix string // the prefix of the paths of its scratch files
	ResultPath    string // the file of the root node's result
}

// groupShards joins consecutive shards until their total size is twice that of the group's partial
// result, so that a job never transfers more bytes of sums than of rows.
func (j *job) groupShards(files []store.File, columnCount int) {
	const float64Bytes = 8
	minGroupBytes := 2 * float64Bytes * j.countResultValues(columnCount)
	start, groupBytes := 0, int64(0)
	for i, file := range files {
		if groupBytes += file.Size; groupBytes >= minGroupBytes || i == len(files)-1 {
			j.Groups, start, groupBytes = append(j.Groups, files[start:i+1]), i+1, 0
		}
	}
}

// countResultValues returns the number of floating-point values in a partial result, for shards with
// columnCount variables.
func (j *job) countResultValues(columnCount int) int64 {
	const momentVectorCount, statisticVectorCount = 4, 8
	task := cmp.Or(j.Task, new(streaming.Task))
	for _, stage := range task.Pipeline.Stages {
		if stage.Selected != nil {
			columnCount = len(stage.Selected)
		}
	}
	vectorCount := momentVectorCount
	switch {
	case task.ColumnStatistics:
		vectorCount = statisticVectorCount
	case task.ConditionalCovariance:
		vectorCount = task.W.Rows + 1
	case task.W.Rows > 0:
		vectorCount = task.W.Rows
	case columnCount <= task.MaxScatterColumns:
		vectorCount += columnCount
	}
	return int64(vectorCount) * int64(columnCount)
}

// countNodes returns the number of nodes at a level of the tree; level 0 has the leaves.
func (j *job) countNodes(level int) int {
	count := len(j.Groups)
	for range level {
		count = (count + fanIn - 1) / fanIn
	}
	return count
}

// specPath is the file of the serialized job, and failurePath that of a worker's error.
func (j *job) specPath() string    { return j.ScratchPrefix + ".spec" }
func (j *job) failurePath() string { return j.ScratchPrefix + ".failure" }

func (j *job) nodeResultPath(level, index int) string {
	if j.countNodes(level) == 1 {
		return j.ResultPath
	}
	return fmt.Sprintf("%s.%d-%d", j.ScratchPrefix, level, index)
}

// listScratchPaths returns the files that can be removed once the job is complete.
func (j *job) listScratchPaths() []string {
	paths := []string{j.specPath(), j.failurePath()}
	for level := 0; j.countNodes(level) > 1; level++ {
		for index := range j.countNodes(level) {
			paths = append(paths, j.nodeResultPath(level, index))
		}
	}
	return paths
}

// executeNode writes the result of one node, unless an earlier attempt or run has written it.
func (j *job) executeNode(ctx context.Context, level, index int) error {
	path := j.nodeResultPath(level, index)
	exists, err := store.Exists(ctx, path)
	if exists || err != nil {
		return err
	}
	total := &jobResult{Key: j.Key}
	if level == 0 {
		err = j.processGroup(ctx, total, j.Groups[index])
	} else {
		err = j.mergeChildren(ctx, total, level, index)
	}
	if err != nil {
		return err
	}
	return store.WriteGob(ctx, path, total)
}

func (j *job) processGroup(ctx context.Context, total *jobResult, files []store.File) error {
	for _, file := range files {
		log.Infof(ctx, "reading %s", file.Path)
		if err := j.mergeShard(ctx, total, file); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) mergeShard(ctx context.Context, total *jobResult, file store.File) error {
	if j.MeasuresIndices {
		return measureIndexRange(ctx, &total.Indices, file, j.ReadOptions)
	}
	return withShard(ctx, file, j.ReadOptions, func(shard *rowio.Stream) error {
		result, err := j.processShard(ctx, shard, file.Path)
		if err != nil {
			return err
		}
		return total.merge(result)
	})
}

func (j *job) processShard(ctx context.Context, shard *rowio.Stream, path string) (_ *jobResult, err error) {
	result := &jobResult{FirstShardPath: path}
	switch {
	case j.Task != nil:
		result.Sums, err = j.executeTask(ctx, shard)
	case j.Model != nil:
		err = writeShardScores(ctx, j.ScorePaths[path], j.Model, shard)
	default:
		result.NonMissing.Means, result.NonMissing.Weights, err = shard.Means(ctx)
	}
	summary := shard.Summary()
	result.Rows, result.DroppedRows, result.FilledCells, result.MissingCells = summary.Rows, summary.DroppedRows, summary.FilledCells, summary.MissingCells
	return result, err
}

func (j *job) executeTask(ctx context.Context, shard *rowio.Stream) (streaming.PartialResult, error) {
	stream, err := shard.ZeroCopy(ctx)
	if err != nil {
		return streaming.PartialResult{}, err
	}
	sums, err := j.Task.Execute(ctx, stream, cmp.Or(j.ReadOptions.Workers, runtime.GOMAXPROCS(0)))
	if err != nil {
		return streaming.PartialResult{}, err
	}
	return *sums, nil
}

func (j *job) mergeChildren(ctx context.Context, total *jobResult, level, index int) error {
	for child := index * fanIn; child < min((index+1)*fanIn, j.countNodes(level-1)); child++ {
		result, err := store.ReadGob[jobResult](ctx, j.nodeResultPath(level-1, child))
		if err != nil {
			return err
		}
		if err := total.merge(result); err != nil {
			return rowio.WrapWithFileName(result.FirstShardPath, err)
		}
	}
	return nil
}
