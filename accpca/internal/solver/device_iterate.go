package solver

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// DeviceSampler is a [Sampler] whose batches may be multiplied on a device.
type DeviceSampler interface {
	// NewDeviceBlock returns nil unless batches of batchSize terms are multiplied on a device. The block may be
	// used once Sample has succeeded, and until the next one is created.
	NewDeviceBlock(batchSize int, rng *rand.Rand) DeviceBlock
}

// DeviceBlock is a block B in the memory of a device.
type DeviceBlock interface {
	// Upload sets B to src.
	Upload(ctx context.Context, src Block) error
	// Download sets dst to the first rows of B.
	Download(ctx context.Context, dst Block) error
	// Update overwrites the first rows of B with c·B. It then multiplies the last width of those rows by
	// a new batch, adds gain times that product to the first width rows, and returns their inner products
	// with all rows. After an error, B is unchanged.
	Update(ctx context.Context, c Block, width int, gain float64) (innerProducts Block, err error)
}

// The groups of rows in the device's block, each as wide as the iterate. Only SVRG has the last three.
const (
	iterateGroup  = iota // L·W
	previousGroup        // L·W⁻
	scratchGroup         // the part of the last multiplied iterate that is orthogonal to V
	anchorGroup          // V
	anchorProductGroup
	groupCount
)

const (
	// A step is orthonormalised on the host if a row keeps less than minCholeskyPivot of its norm, since Cholesky
	// QR loses orthogonality with the square of that fraction, or if a norm is outside the range of maxCholeskyNorm.
	minCholeskyPivot, maxCholeskyNorm = 0.01, 1e100
)

// deviceIterate keeps the iterate of a recurrence on a device between steps on batches. The host computes only
// with coordinates in the rows of the device's block, and orthonormalises by Cholesky QR.
type deviceIterate struct {
	block        DeviceBlock // nil on the CPU
	isUploaded   bool        // the block holds the iterate
	isHostStale  bool        // the recurrence's own blocks do not
	inverse      Block       // L⁻¹
	anchorScores Block       // L·W·Vᵀ; empty without SVRG
}

func newDeviceIterate(s *session) (d deviceIterate) {
	if sampler, ok := s.Sampler.(DeviceSampler); ok && s.scheme.BatchSize > 0 {
		d.block = sampler.NewDeviceBlock(s.scheme.BatchSize, s.Workspace.Rand)
	}
	return d
}

// upload copies the iterate of r to the device, with the anchor unless that is empty.
func (d *deviceIterate) upload(ctx context.Context, r *recurrence, a anchor) error {
	groups, width := []Block{r.w, r.previous}, r.w.Rows
	if a.v.Rows > 0 {
		groups, d.anchorScores = append(groups, r.z, a.v, a.av), r.Workspace.InnerProducts(r.w, a.v)
	}
	stacked := subspace.New(len(groups)*width, r.w.Cols)
	for i, group := range groups {
		sliceGroupRows(stacked, i, width).Copy(group)
	}
	d.inverse = subspace.New(width, width)
	for i := range width {
		d.inverse.Row(i)[i] = 1
	}
	err := d.block.Upload(ctx, stacked)
	d.isUploaded = err == nil
	return err
}

// download makes the blocks of r current, if they are stale.
func (d *deviceIterate) download(ctx context.Context, r *recurrence) error {
	if !d.isHostStale {
		return nil
	}
	stacked := subspace.New(scratchGroup*r.w.Rows, r.w.Cols)
	if err := d.block.Download(ctx, stacked); err != nil {
		return err
	}
	d.isHostStale = false
	r.z.Copy(sliceGroupRows(stacked, iterateGroup, r.w.Rows))
	r.w.Copy(sliceGroupRows(stacked, previousGroup, r.w.Rows))
	r.previous.Clear()
	return r.advance(coefficients{gain: 1})
}

// release hands the iterate back to r, for a step on the host.
func (d *deviceIterate) release(ctx context.Context, r *recurrence) error {
	d.isUploaded = false
	return d.download(ctx, r)
}

// advance is [recurrence.advance] with the product of a new batch, anchored unless a is empty.
func (d *deviceIterate) advance(ctx context.Context, r *recurrence, a anchor, c coefficients) error {
	if !d.isUploaded {
		if err := d.upload(ctx, r, a); err != nil {
			return err
		}
	}
	width := r.w.Rows
	innerProducts, err := d.block.Update(ctx, d.computeCoordinates(r.Workspace, c), width, c.gain)
	if err != nil {
		return err
	}
	r.sampledTerms += float64(r.scheme.BatchSize)
	if a.v.Rows > 0 {
		d.anchorScores.Copy(sliceGroupColumns(innerProducts, anchorGroup))
	}
	d.isHostStale = true
	if d.isUploaded = invertCholeskyFactor(d.inverse, sliceGroupColumns(innerProducts, iterateGroup)); d.isUploaded {
		return nil
	}
	return d.download(context.WithoutCancel(ctx), r)
}

// computeCoordinates returns the new first groups in terms of the current ones: W⁺ without its batch product, W and,
// under SVRG, W − CV with C = WVᵀ.
func (d *deviceIterate) computeCoordinates(workspace *subspace.Workspace, c coefficients) Block {
	width, updatedGroups, allGroups := d.inverse.Rows, scratchGroup, scratchGroup
	if d.anchorScores.Rows > 0 {
		updatedGroups, allGroups = anchorGroup, groupCount
	}
	coordinates := subspace.New(updatedGroups*width, allGroups*width)
	r := recurrence{z: sliceGroupRows(coordinates, iterateGroup, width), w: sliceGroupRows(coordinates, previousGroup, width), previous: subspace.New(width, coordinates.Cols)}
	sliceGroupColumns(r.w, iterateGroup).Copy(d.inverse)
	sliceGroupColumns(r.previous, previousGroup).Copy(d.inverse)
	if d.anchorScores.Rows > 0 {
		scores, scratch := workspace.Multiply(d.inverse, d.anchorScores), sliceGroupRows(coordinates, scratchGroup, width)
		sliceGroupColumns(r.z, anchorProductGroup).Copy(scores)
		subspace.Scale(scores, -1)
		scratch.Copy(r.w)
		sliceGroupColumns(scratch, anchorGroup).Copy(scores)
	}
	r.combine(c)
	return coordinates
}

func sliceGroupRows(b Block, group, width int) Block { return b.Slice(group*width, (group+1)*width) }

func sliceGroupColumns(b Block, group int) Block { return b.Columns(group*b.Rows, (group+1)*b.Rows) }

// invertCholeskyFactor sets inverse to L⁻¹, where gram = L·Lᵀ. It returns false if that would be inaccurate.
func invertCholeskyFactor(inverse, gram Block) bool {
	for i := range gram.Rows {
		copy(inverse.Row(i), gram.Row(i)[:i+1])
	}
	factor, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: inverse.Rows, Stride: inverse.Stride, Data: inverse.Data})
	for i := range gram.Rows {
		norm := math.Sqrt(gram.Row(i)[i])
		ok = ok && norm > 1/maxCholeskyNorm && norm < maxCholeskyNorm && inverse.Row(i)[i] > minCholeskyPivot*norm
	}
	return ok && lapack64.Trtri(factor)
}
