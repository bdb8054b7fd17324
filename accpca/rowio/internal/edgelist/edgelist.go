// Package edgelist reads a list of edges as a symmetric adjacency matrix.
package edgelist

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
	"github.com/accpca/toolkit/accpca/rows"
)

// The comments in which SNAP and KONECT describe their files.
var (
	snapPattern      = regexp.MustCompile(`(?m)^#\s*(Nodes:\s*\d+\s+Edges:|FromNodeId\b)`)
	konectPattern    = regexp.MustCompile(`^\s*% ?(sym|asym|bip) +\w+\s*\n`)
	edgeCountPattern = regexp.MustCompile(`(?m)^#\s*Nodes:\s*\d+\s+Edges:\s*(\d+)|^% ?(?:sym|asym|bip) +\w+\s*\n% *(\d+) +\d+`)
)

func commentArea(head []byte) []byte {
	const searchedBytes = 2048
	return head[:min(len(head), searchedBytes)]
}

// networkxPattern matches a first line that ends in the attribute dictionary of networkx's write_edgelist.
var networkxPattern = regexp.MustCompile(`^\S+ \S+ \{('.*)?\}\r?\n`)

// HasSignature reports whether a text starts as the edge lists of SNAP, KONECT or networkx do.
func HasSignature(head []byte) bool {
	head = commentArea(head)
	return snapPattern.Match(head) || konectPattern.Match(head) || networkxPattern.Match(head)
}

// edges holds two endpoints for each edge, as numeric ids or as names.
type edges struct {
	endpoints []int64
	names     []string
	weights   []float64
}

// slice keeps the edges with indices from first up to end.
func (e *edges) slice(first, end int) {
	if e.endpoints = e.endpoints[2*first : 2*end]; e.weights != nil {
		e.weights = e.weights[first:end]
	}
}

// Read reads lines of two nodes, with or without a weight, as a symmetric adjacency matrix.
func Read(ctx context.Context, source *input.Text, o schema.Options) (*schema.Source, error) {
	layout, err := inferLayout(source.Head.Text, o)
	if err != nil {
		return nil, err
	}
	parsed, err := layout.readEdges(ctx, source, o.MaxRows)
	if err != nil {
		return nil, err
	}
	if layout.candidateHeader != nil && len(parsed.endpoints) > 0 {
		if layout.hasHeader, err = layout.resolveHeader(parsed); err != nil {
			return nil, err
		}
		if layout.hasHeader {
			parsed.slice(1, len(parsed.endpoints)/2)
		}
	}
	if o.MaxRows > 0 {
		parsed.slice(0, min(o.MaxRows, len(parsed.endpoints)/2))
	}
	endpoints, nodes, err := layout.nameNodes(ctx, parsed, source.Workers)
	if err != nil {
		return nil, err
	}
	x, err := buildAdjacency(ctx, nodes, endpoints, parsed, source.Workers)
	if err == nil && o.MaxRows == 0 && o.SkipRows <= 0 && o.SkipFooter <= 0 {
		err = checkEdgeCount(source.Head.Text, len(endpoints)/2, x)
	}
	if err != nil {
		return nil, err
	}
	graph := schema.NewMatrixSource(x)
	graph.IsGraph, graph.SkippedLines = true, layout.titleLineCount
	graph.Names, graph.Labels = nodes, []rows.Label{{Name: "node", Values: nodes}}
	graph.Notes = layout.describe(nodes)
	return graph, nil
}

// describe returns a note for each choice that a reader of the file might not expect.
func (l *fileLayout) describe(nodes []string) (notes []string) {
	if l.hasHeader {
		notes = append(notes, "the first row is a header")
	}
	if i := slices.IndexFunc(nodes, func(node string) bool { return strings.IndexAny(node, "#%") == 0 }); i >= 0 {
		notes = append(notes, fmt.Sprintf("%.60q is read as a node, not as the start of a comment", nodes[i]))
	}
	if l.unusedNames != nil {
		notes = append(notes, fmt.Sprintf("unused fields: %.200q", l.unusedNames))
	}
	return notes
}

// readEdges returns the endpoints as ids, which index names if the nodes have names.
func (l *fileLayout) readEdges(ctx context.Context, source *input.Text, maxRows int) (*edges, error) {
	scanner, err := source.Scan(ctx, l.skipLines)
	if err != nil {
		return nil, err
	}
	const maxReservedEdges = 1 << 24
	const bytesPerEndpoint = 44 // at the peak, while the matrix is built
	parsed := &edges{endpoints: kernel.Make[int64](2 * min(max(source.EstimateLineCount(), 0), maxReservedEdges))[:0]}
	var index nodeIndex
	for part, err := range text.Parse(ctx, scanner, source.Workers, l.parse) {
		syntaxErr, isSyntaxError := errors.AsType[*option.Error](err)
		if err == nil || isSyntaxError { // part holds the edges before the invalid line.
			err = input.CheckAllocation(int64(len(parsed.endpoints)), bytesPerEndpoint)
		}
		if err != nil {
			return nil, err
		}
		parsed.endpoints, parsed.weights = append(parsed.endpoints, part.endpoints...), append(parsed.weights, part.weights...)
		for _, name := range part.names {
			parsed.endpoints = append(parsed.endpoints, index.assignID(name))
		}
		if edgeCount := len(parsed.endpoints) / 2; maxRows > 0 && (edgeCount > maxRows || edgeCount == maxRows && isSyntaxError) {
			break
		}
		if isSyntaxError {
			return nil, syntaxErr
		}
	}
	if parsed.names = index.names; len(parsed.endpoints) > math.MaxInt32 {
		return nil, fmt.Errorf("there are more than the limit of %d edges", math.MaxInt32/2)
	}
	return parsed, nil
}

// nameNodes returns the index of each endpoint's node, and the names of the nodes. The two sides of a
// bipartite graph are numbered separately in the file.
func (l *fileLayout) nameNodes(ctx context.Context, parsed *edges, workers int) (endpoints []int32, nodes []string, err error) {
	rightOffset := int64(math.MaxInt64)
	if l.isBipartite && len(parsed.endpoints) > 0 {
		rightOffset = slices.Max(parsed.endpoints) + 1
		for e := 1; e < len(parsed.endpoints); e += 2 {
			parsed.endpoints[e] += rightOffset
		}
	}
	endpoints, ids, err := compactNodeIDs(ctx, parsed.endpoints, workers)
	nodes = make([]string, len(ids))
	for i, id := range ids {
		side := ""
		if id >= rightOffset {
			side, id = "right ", id-rightOffset
		} else if l.isBipartite {
			side = "left "
		}
		if l.hasNodeNames {
			nodes[i] = side + parsed.names[id]
		} else {
			nodes[i] = side + strconv.FormatInt(id, 10)
		}
	}
	return endpoints, nodes, err
}

// checkEdgeCount rejects a file with fewer edges than its comment declares. A copy that lists each edge
// once may keep a count of both directions.
func checkEdgeCount(head []byte, lineCount int, adjacency *rows.CSR) error {
	match := edgeCountPattern.FindSubmatchIndex(commentArea(head))
	if match == nil {
		return nil
	}
	end := max(match[3], match[5])
	declared, _ := strconv.Atoi(string(head[max(match[2], match[4]):end])) // An overflow gives the largest int.
	if _, columns, _ := adjacency.Raw(); lineCount >= declared || len(columns) == declared {
		return nil
	}
	line := text.Chunk{Text: head, Line: 1}.LineAt(end)
	return option.Errorf("line %d declares %d edges, but the file has %d, so it is truncated; if it is meant to be a subset, use %v", line, declared, lineCount, option.MaxRows.With(lineCount))
}

func (l *fileLayout) parse(chunk text.Chunk, part *edges) error {
	*part = edges{part.endpoints[:0], part.names[:0], part.weights[:0]}
	var cells [][]byte
	isPlain := !l.hasNodeNames && l.source == 0 && l.target == 1 && !l.hasAttributes && (l.weight == 2 && l.fieldCount == 3 || l.weight < 0 && l.fieldCount == 2)
	c := text.Cursor{Text: chunk.Text}
	if l.dialect.Separator > ' ' {
		c.Delimiter = l.dialect.Separator
	}
	for c.Offset < len(c.Text) {
		start := c.Offset
		if isPlain {
			if l.parsePlainEdge(&c, part) {
				continue
			}
			c.Failed = false
		}
		line := c.Text[start:][:bytes.IndexByte(c.Text[start:], '\n')+1]
		c.Offset = start + len(line)
		if cells = l.split(cells[:0], line); len(cells) == 0 || l.isComment(line, cells) {
			continue
		}
		if !utf8.Valid(line) {
			return schema.NewEncodingError(fmt.Sprint("line ", chunk.LineAt(start)))
		}
		if !l.parseEdge(cells, part) {
			return option.Errorf("line %d: %s is not %s", chunk.LineAt(start), text.Quote(line), l.expectedSyntax())
		}
	}
	return nil
}

// parsePlainEdge is the fast path for a line of two integers and perhaps a weight.
func (l *fileLayout) parsePlainEdge(c *text.Cursor, part *edges) bool {
	from, to := c.ReadIntegerPair()
	weight := 1.0
	if l.weight >= 0 {
		weight = c.ReadFloat()
	}
	if math.IsNaN(weight) || !c.EndLine() {
		return false
	}
	if part.endpoints = append(part.endpoints, from, to); l.weight >= 0 {
		part.weights = append(part.weights, weight)
	}
	return true
}

// attributeWeightPattern finds the weight in the Python dictionary that networkx writes after an edge.
var attributeWeightPattern = regexp.MustCompile(`[{ ]'weight': (?:np\.\w+\()?([^,})]*)`)

func (l *fileLayout) parseEdge(cells [][]byte, part *edges) bool {
	if len(cells) != l.fieldCount || len(cells[l.source]) == 0 || len(cells[l.target]) == 0 {
		return false
	}
	weight, ok := 1.0, true
	if l.weight >= 0 && !l.hasAttributes {
		weight, ok = text.ParsePlainNumber(cells[l.weight], '.')
		if !ok && l.dialect.Separator == ';' {
			weight, ok = text.ParsePlainNumber(cells[l.weight], ',')
		}
	} else if l.weight >= 0 {
		if match := attributeWeightPattern.FindSubmatch(cells[l.weight]); match != nil {
			weight, ok = text.ParsePlainNumber(match[1], '.')
		}
	}
	from, isFromID := text.ParseID(cells[l.source])
	to, isToID := text.ParseID(cells[l.target])
	switch {
	case !ok || !l.hasNodeNames && (!isFromID || !isToID):
		return false
	case l.hasNodeNames:
		part.names = append(part.names, string(cells[l.source]), string(cells[l.target]))
	default:
		part.endpoints = append(part.endpoints, from, to)
	}
	if l.weight >= 0 {
		part.weights = append(part.weights, weight)
	}
	return true
}

func (l *fileLayout) expectedSyntax() string {
	syntax := "an edge like the first: two non-negative integers"
	if l.hasNodeNames {
		syntax = "an edge like the first: two node names"
	}
	if l.weight >= 0 {
		syntax += " and a weight"
	}
	return fmt.Sprintf("%s, in %d fields", syntax, l.fieldCount)
}
