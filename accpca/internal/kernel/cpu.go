package kernel

// cpuModel describes the kernels of one instruction set. The tile shapes must match those in gen.
type cpuModel struct {
	vectorBytes         int
	mulRows, dotColumns int
	dotDepth            int // vectors per row of a Dot tile, such that its rows stay in L1
	flopsPerByte        float64
	hasTiles            bool // Mul, Dot and Gram have assembly
	hasRowKernels       bool // conversion, centering, moments and sparse products have assembly
	useInt16            bool // int16 multiplies faster than float32
}

var genericCPU = cpuModel{vectorBytes: 32, mulRows: 4, dotColumns: 3, flopsPerByte: 0.25}

// cpu is the fastest model that this processor supports.
var cpu = supportedCPUModels()[0]

// FlopsPerByte returns the machine balance: float64 flops per byte of memory bandwidth.
func FlopsPerByte() float64 { return cpu.flopsPerByte }

// HasTiles reports whether products in T have assembly for a right operand that is stored as S.
func HasTiles[S, T Float]() bool {
	return cpu.hasTiles && Size[S]() == Size[T]() || cpu.hasRowKernels && Size[S]() < Size[T]()
}

// variant selects the branch of a kernel that reads S and computes in T with this processor's vectors.
// The encoding must match that of emitVariants in gen.
func variant[S, T Float]() int { return cpu.vectorBytes<<8 | Size[S]()<<4 | Size[T]() }

func isFloat64[T Float]() bool { return Size[T]() == Size[float64]() }
