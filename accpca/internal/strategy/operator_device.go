package strategy

import (
	"context"
	"math/rand/v2"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
)

// deviceBlock adds the drawing of batches to the block on a device.
type deviceBlock struct {
	pass.DeviceBlock
	drawBatch func() []int
}

// NewDeviceBlock implements [solver.DeviceSampler].
func (c *covarianceOperator) NewDeviceBlock(batchSize int, rng *rand.Rand) solver.DeviceBlock {
	if c.Device == nil || batchSize > maxDrawnRows {
		return nil
	}
	return deviceBlock{c.pass.DeviceBlock(), func() []int { return c.drawBatch(batchSize, rng) }}
}

func (b deviceBlock) Update(ctx context.Context, c Block, width int, gain float64) (Block, error) {
	return b.DeviceBlock.Update(ctx, c, width, gain, b.drawBatch())
}
