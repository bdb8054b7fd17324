// A CPU stand-in for the parts of the CUDA driver, cuBLAS and cuSOLVER that package cuda calls. It aborts on an
// invalid argument: a stale handle, memory outside an allocation, or a call from a thread without the context. It runs
// each operation at once, but also aborts if two streams use the same memory in an order that no event guarantees.
//
// With -DNVIDIA_HEADERS it is compiled against NVIDIA's headers, which checks every signature and constant.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef NVIDIA_HEADERS
#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>
#else
typedef int CUresult, CUdevice, cublasStatus_t, cublasOperation_t, cublasFillMode_t, cusolverStatus_t, cusolverEigMode_t;
typedef unsigned long long CUdeviceptr;
typedef void *CUcontext, *CUmodule, *CUfunction, *CUstream, *CUevent, *cudaStream_t, *cublasHandle_t, *cusolverDnHandle_t;
enum { CUDA_ERROR_OUT_OF_MEMORY = 2, CUDA_ERROR_NO_DEVICE = 100, CU_STREAM_NON_BLOCKING = 1, CU_EVENT_DISABLE_TIMING = 2 };
enum { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_FILL_MODE_UPPER = 1, CUSOLVER_EIG_MODE_VECTOR = 1 };
#endif
_Static_assert(CUDA_ERROR_OUT_OF_MEMORY == 2 && CUDA_ERROR_NO_DEVICE == 100 && CU_STREAM_NON_BLOCKING == 1 && CU_EVENT_DISABLE_TIMING == 2, "driver");
_Static_assert(CUBLAS_OP_N == 0 && CUBLAS_OP_T == 1 && CUBLAS_FILL_MODE_UPPER == 1 && CUSOLVER_EIG_MODE_VECTOR == 1, "libraries");

#define REQUIRE(condition) \
    if (!(condition)) { fprintf(stderr, "%s: %s is false\n", __func__, #condition); abort(); }

enum kind { UNUSED, DEVICE_MEMORY, PINNED_MEMORY, MODULE, STREAM, EVENT, BLAS, SOLVER };
enum { MAX_RESOURCES = 256 };
enum { MAX_STREAMS = 2, WORD_BYTES = 4 };

// A vector clock holds, for each stream, the number of its operations that are known to have finished.
typedef struct { int counts[MAX_STREAMS]; } vector_clock;
// An operation is identified by its stream's index and its number there, from 1.
typedef struct { int stream, number; } operation;

static struct resource {
    enum kind kind;
    char *start;
    size_t size;
    operation *last_users; // of each word of memory
    vector_clock clock;    // of a stream or event
    int stream_index;
} resources[MAX_RESOURCES];
static vector_clock host_clock;
static int operation_counts[MAX_STREAMS], stream_count;
static struct resource *current_stream, *library_stream;
static size_t capacity = 1 << 30, allocated;
static int device_count = 1, context_references;
static _Thread_local int has_context;

// Controls for the tests.
void stand_in_configure(int count, size_t byte_count) { device_count = count, capacity = byte_count; }
int stand_in_count_resources(void) {
    int count = context_references;
    for (int i = 0; i < MAX_RESOURCES; i++) count += resources[i].kind != UNUSED;
    return count;
}

// create returns memory filled with NaN, so that a read of uninitialised values shows in the results.
static void *create(enum kind kind, size_t size) {
    REQUIRE(has_context && size > 0);
    for (int i = 0; i < MAX_RESOURCES; i++) {
        if (resources[i].kind == UNUSED) {
            resources[i] = (struct resource){kind, memset(malloc(size), 0xff, size), size, calloc(size / WORD_BYTES + 1, sizeof(operation))};
            return resources[i].start;
        }
    }
    abort();
}

// find returns the resource of this kind that contains the given bytes.
static struct resource *find(enum kind kind, const void *pointer, size_t size) {
    REQUIRE(has_context);
    for (struct resource *r = resources; r < resources + MAX_RESOURCES; r++) {
        if (r->kind == kind && (const char *)pointer >= r->start && (const char *)pointer + size <= r->start + r->size) return r;
    }
    fprintf(stderr, "%zu bytes at %p are not within a resource of kind %d\n", size, pointer, kind);
    abort();
}

static void merge_clock(vector_clock *dst, const vector_clock *src) {
    for (int i = 0; i < MAX_STREAMS; i++) dst->counts[i] = dst->counts[i] > src->counts[i] ? dst->counts[i] : src->counts[i];
}

static void begin_operation(struct resource *stream) {
    current_stream = stream;
    merge_clock(&stream->clock, &host_clock);
    stream->clock.counts[stream->stream_index] = ++operation_counts[stream->stream_index];
}

// use_memory checks that the last operation on these bytes precedes the current one. For pinned memory,
// which the host reads or fills, the host must have waited for it.
static void use_memory(enum kind kind, const void *pointer, size_t size) {
    struct resource *r = find(kind, pointer, size);
    const vector_clock *clock = kind == PINNED_MEMORY ? &host_clock : &current_stream->clock;
    operation *first = r->last_users + ((const char *)pointer - r->start) / WORD_BYTES;
    for (operation *user = first; user < first + size / WORD_BYTES; user++) {
        REQUIRE(user->number <= clock->counts[user->stream]);
        *user = (operation){current_stream->stream_index, operation_counts[current_stream->stream_index]};
    }
}

static int destroy(enum kind kind, void *pointer) {
    struct resource *r = find(kind, pointer, 1);
    REQUIRE(r->start == pointer);
    if (kind == DEVICE_MEMORY) allocated -= r->size;
    free(pointer), free(r->last_users);
    r->kind = UNUSED;
    return 0;
}

static int check_handle(enum kind kind, const void *handle) { return !find(kind, handle, 1); }

static void check_matrix(const double *a, int rows, int cols, int leading) {
    REQUIRE(rows > 0 && cols > 0 && leading >= rows && (uintptr_t)a % sizeof(double) == 0);
    use_memory(DEVICE_MEMORY, a, ((size_t)leading * (cols - 1) + rows) * sizeof(double));
}

CUresult cuInit(unsigned flags) { REQUIRE(flags == 0); return device_count ? 0 : CUDA_ERROR_NO_DEVICE; }
CUresult cuDeviceGetCount(int *count) { *count = device_count; return 0; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { REQUIRE(ordinal >= 0 && ordinal < device_count); *device = ordinal; return 0; }
CUresult cuDeviceGetName(char *name, int length, CUdevice device) { snprintf(name, length, "Stand-in %d", device); return 0; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { *context = (CUcontext)&context_references, context_references++; return 0; }
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) { REQUIRE(context_references > 0); context_references--; return 0; }
CUresult cuCtxSetCurrent(CUcontext context) { REQUIRE(context == (CUcontext)&context_references && context_references > 0); has_context = 1; return 0; }
CUresult cuCtxSynchronize(void) { REQUIRE(has_context); memcpy(host_clock.counts, operation_counts, sizeof(operation_counts)); return 0; }
CUresult cuModuleLoadData(CUmodule *module, const void *image) { REQUIRE(strstr(image, ".entry load_panel(")); *module = create(MODULE, 1); return 0; }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) { REQUIRE(!strcmp(name, "load_panel")); *function = (CUfunction)module; return check_handle(MODULE, module); }
CUresult cuModuleUnload(CUmodule module) { return destroy(MODULE, module); }
CUresult cuMemGetInfo_v2(size_t *available, size_t *total) { *available = capacity - allocated, *total = capacity; return 0; }
CUresult cuMemFree_v2(CUdeviceptr pointer) { return destroy(DEVICE_MEMORY, (void *)pointer); }
CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) { REQUIRE(flags == 0); *pointer = create(PINNED_MEMORY, size); return 0; }
CUresult cuMemFreeHost(void *pointer) { return destroy(PINNED_MEMORY, pointer); }
CUresult cuStreamCreate(CUstream *stream, unsigned flags) { REQUIRE(flags == CU_STREAM_NON_BLOCKING); *stream = create(STREAM, 1), find(STREAM, *stream, 1)->stream_index = stream_count++ % MAX_STREAMS; return 0; }
CUresult cuStreamDestroy_v2(CUstream stream) { return destroy(STREAM, stream); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) { REQUIRE(flags == 0); merge_clock(&find(STREAM, stream, 1)->clock, &find(EVENT, event, 1)->clock); return 0; }
CUresult cuEventCreate(CUevent *event, unsigned flags) { REQUIRE(flags == CU_EVENT_DISABLE_TIMING); *event = create(EVENT, 1); return 0; }
CUresult cuEventDestroy_v2(CUevent event) { return destroy(EVENT, event); }
CUresult cuEventRecord(CUevent event, CUstream stream) { find(EVENT, event, 1)->clock = find(STREAM, stream, 1)->clock; return 0; }
CUresult cuEventSynchronize(CUevent event) { merge_clock(&host_clock, &find(EVENT, event, 1)->clock); return 0; }

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t size) {
    if (size > capacity - allocated) return CUDA_ERROR_OUT_OF_MEMORY;
    *pointer = (CUdeviceptr)create(DEVICE_MEMORY, size), allocated += size;
    return 0;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dst, const void *src, size_t size, CUstream stream) {
    begin_operation(find(STREAM, stream, 1)), use_memory(DEVICE_MEMORY, (void *)dst, size), use_memory(PINNED_MEMORY, src, size);
    memcpy((void *)dst, src, size);
    return 0;
}

CUresult cuMemcpyDtoHAsync_v2(void *dst, CUdeviceptr src, size_t size, CUstream stream) {
    begin_operation(find(STREAM, stream, 1)), use_memory(PINNED_MEMORY, dst, size), use_memory(DEVICE_MEMORY, (void *)src, size);
    memcpy(dst, (void *)src, size);
    return 0;
}

CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t size, CUstream stream) {
    begin_operation(find(STREAM, stream, 1)), use_memory(DEVICE_MEMORY, (void *)dst, size);
    memset((void *)dst, value, size);
    return 0;
}

// cuLaunchKernel computes what load_panel.ptx specifies.
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters, void **extra) {
    const char *rows = *(char **)parameters[0];
    const int64_t *row_indices = *(int64_t **)parameters[1];
    double *sqrt_weights = *(double **)parameters[2], *shift = *(double **)parameters[3], *scale = *(double **)parameters[4], *panel = *(double **)parameters[5];
    uint32_t cols = *(uint32_t *)parameters[6], entry_count = *(uint32_t *)parameters[7], is_float32 = *(uint32_t *)parameters[8], mode = *(uint32_t *)parameters[9];
    size_t row_count = entry_count / cols, row_bytes = cols * (is_float32 ? sizeof(float) : sizeof(double));
    REQUIRE(grid_x * block_x >= entry_count && block_x <= 1024 && grid_y * grid_z * block_y * block_z == 1 && !extra && mode <= 2 && entry_count % cols == 0);
    begin_operation(find(STREAM, stream, 1));
    check_matrix(panel, cols, row_count, cols), check_matrix(sqrt_weights, 1, row_count, 1), check_matrix(shift, 1, cols, 1), check_matrix(scale, 1, cols, 1);
    if (row_indices) use_memory(DEVICE_MEMORY, row_indices, row_count * sizeof(int64_t));
    for (size_t i = 0; i < row_count; i++) {
        const void *row = rows + (row_indices ? row_indices[i] : i) * row_bytes;
        use_memory(DEVICE_MEMORY, row, row_bytes);
        for (size_t j = 0; j < cols; j++) {
            double value = ((is_float32 ? ((const float *)row)[j] : ((const double *)row)[j]) - shift[j]) * scale[j] * sqrt_weights[i];
            panel[i * cols + j] = mode == 0 ? value : mode == 1 ? value * value : fabs(value);
        }
    }
    return check_handle(MODULE, function);
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *blas) { *blas = create(BLAS, 1); return 0; }
cublasStatus_t cublasDestroy_v2(cublasHandle_t blas) { return destroy(BLAS, blas); }
cublasStatus_t cublasSetStream_v2(cublasHandle_t blas, cudaStream_t stream) { library_stream = find(STREAM, stream, 1); return check_handle(BLAS, blas); }

// get_entry returns entry (i, j) of op(a).
static double get_entry(cublasOperation_t op, const double *a, size_t leading, size_t i, size_t j) { return op == CUBLAS_OP_N ? a[i + j * leading] : a[j + i * leading]; }

static void check_operand(cublasOperation_t op, const double *a, int rows, int cols, int leading) {
    REQUIRE(op == CUBLAS_OP_N || op == CUBLAS_OP_T);
    check_matrix(a, op == CUBLAS_OP_N ? rows : cols, op == CUBLAS_OP_N ? cols : rows, leading);
}

static void multiply(int is_upper_only, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, double alpha,
                     const double *a, int lda, const double *b, int ldb, double beta, double *c, int ldc) {
    begin_operation(library_stream);
    check_operand(op_a, a, m, k, lda), check_operand(op_b, b, k, n, ldb), check_matrix(c, m, n, ldc);
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i < (is_upper_only ? j + 1 : m); i++) {
            double sum = 0;
            for (size_t l = 0; l < k; l++) sum += get_entry(op_a, a, lda, i, l) * get_entry(op_b, b, ldb, l, j);
            c[i + j * ldc] = alpha * sum + (beta == 0 ? 0 : beta * c[i + j * ldc]);
        }
    }
}

cublasStatus_t cublasDgemm_v2(cublasHandle_t blas, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const double *alpha,
                              const double *a, int lda, const double *b, int ldb, const double *beta, double *c, int ldc) {
    multiply(0, op_a, op_b, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc);
    return check_handle(BLAS, blas);
}

cublasStatus_t cublasDsyrk_v2(cublasHandle_t blas, cublasFillMode_t fill, cublasOperation_t op, int n, int k, const double *alpha,
                              const double *a, int lda, const double *beta, double *c, int ldc) {
    REQUIRE(fill == CUBLAS_FILL_MODE_UPPER && op == CUBLAS_OP_N);
    multiply(1, CUBLAS_OP_N, CUBLAS_OP_T, n, n, k, *alpha, a, lda, a, lda, *beta, c, ldc);
    return check_handle(BLAS, blas);
}

cublasStatus_t cublasDgeam(cublasHandle_t blas, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, const double *alpha,
                           const double *a, int lda, const double *beta, const double *b, int ldb, double *c, int ldc) {
    REQUIRE(c != a && c != b);
    begin_operation(library_stream);
    check_operand(op_a, a, m, n, lda), check_operand(op_b, b, m, n, ldb), check_matrix(c, m, n, ldc);
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i < m; i++) c[i + j * ldc] = *alpha * get_entry(op_a, a, lda, i, j) + *beta * get_entry(op_b, b, ldb, i, j);
    }
    return check_handle(BLAS, blas);
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *solver) { *solver = create(SOLVER, 1); return 0; }
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t solver) { return destroy(SOLVER, solver); }
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t solver, cudaStream_t stream) { REQUIRE(find(STREAM, stream, 1) == library_stream); return check_handle(SOLVER, solver); }

cusolverStatus_t cusolverDnDsyevd_bufferSize(cusolverDnHandle_t solver, cusolverEigMode_t job, cublasFillMode_t fill, int n,
                                             const double *a, int lda, const double *values, int *work_length) {
    REQUIRE(job == CUSOLVER_EIG_MODE_VECTOR && fill == CUBLAS_FILL_MODE_UPPER);
    begin_operation(library_stream);
    check_matrix(a, n, n, lda), check_matrix(values, n, 1, n);
    *work_length = n;
    return check_handle(SOLVER, solver);
}

// cusolverDnDsyevd solves a positive definite matrix: one-sided Jacobi rotations make its columns orthogonal
// and order them by norm, which leaves each as an eigenvector times its eigenvalue.
cusolverStatus_t cusolverDnDsyevd(cusolverDnHandle_t solver, cusolverEigMode_t job, cublasFillMode_t fill, int n,
                                  double *a, int lda, double *values, double *work, int work_length, int *info) {
    begin_operation(library_stream);
    check_matrix(work, work_length, 1, work_length), find(DEVICE_MEMORY, info, sizeof(int));
    REQUIRE(work_length >= n && cusolverDnDsyevd_bufferSize(solver, job, fill, n, a, lda, values, &work_length) == 0);
    for (int sweep = 0; sweep < 30; sweep++) {
        for (double *p = a; p < a + n * lda; p += lda) {
            for (double *q = a; q < p; q += lda) {
                double pp = 0, qq = 0, pq = 0;
                for (int i = 0; i < n; i++) pp += p[i] * p[i], qq += q[i] * q[i], pq += p[i] * q[i];
                double angle = atan2(2 * pq, pp - qq) / 2, c = cos(angle), s = sin(angle);
                for (int i = 0; i < n; i++) {
                    double rotated = c * p[i] + s * q[i];
                    q[i] = c * q[i] - s * p[i], p[i] = rotated;
                }
            }
        }
    }
    for (int j = 0; j < n; j++) {
        values[j] = 0;
        for (int i = 0; i < n; i++) values[j] = hypot(values[j], a[i + j * lda]);
        for (int i = 0; i < n; i++) a[i + j * lda] /= values[j];
    }
    return *info = 0;
}
