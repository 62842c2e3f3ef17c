// The array programs as plain kernels. A row has one block, of whole warps.

template <class T, class Combine> __device__ T over_block(T own, Combine combine) {
    __shared__ T of_warp[32];
    for (int distance = 16; distance != 0; distance /= 2)
        own = combine(own, __shfl_xor_sync(~0U, own, distance));
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    own = of_warp[0];
    for (int warp = 1; warp < blockDim.x / 32; warp++)
        own = combine(own, of_warp[warp]);
    return own;
}

template <class T> __device__ T block_sum(T own) {
    return over_block(own, [](T a, T b) { return a + b; });
}

#define FOR_ROW(at, length)                                                                        \
    for (int i = threadIdx.x, at = blockIdx.x * length + i; i < length;                            \
         i += blockDim.x, at += blockDim.x)

extern "C" __global__ void row_max(int length, const float *__restrict__ x,
                                   float *__restrict__ top) {
    float own = -3e38F;
    FOR_ROW(at, length) own = fmaxf(own, x[at]);
    own = over_block(own, [](float a, float b) { return fmaxf(a, b); });
    if (threadIdx.x == 0)
        top[blockIdx.x] = own;
}

extern "C" __global__ void row_exp_sum(int length, const float *__restrict__ x,
                                       const float *__restrict__ top, float *__restrict__ total) {
    float own = 0;
    FOR_ROW(at, length) own += expf(x[at] - top[blockIdx.x]);
    own = block_sum(own);
    if (threadIdx.x == 0)
        total[blockIdx.x] = own;
}

extern "C" __global__ void row_divide(int length, const float *__restrict__ x,
                                      const float *__restrict__ top,
                                      const float *__restrict__ total, float *__restrict__ y) {
    FOR_ROW(at, length) y[at] = expf(x[at] - top[blockIdx.x]) / total[blockIdx.x];
}

extern "C" __global__ void row_mean(int length, const float *__restrict__ x,
                                    float *__restrict__ mean) {
    float own = 0;
    FOR_ROW(at, length) own += x[at];
    own = block_sum(own);
    if (threadIdx.x == 0)
        mean[blockIdx.x] = own / length;
}

extern "C" __global__ void row_variance(int length, const float *__restrict__ x,
                                        const float *__restrict__ mean,
                                        float *__restrict__ variance) {
    float own = 0;
    FOR_ROW(at, length) own += (x[at] - mean[blockIdx.x]) * (x[at] - mean[blockIdx.x]);
    own = block_sum(own);
    if (threadIdx.x == 0)
        variance[blockIdx.x] = own / length;
}

extern "C" __global__ void row_normalise(int length, const float *__restrict__ x,
                                         const float *__restrict__ mean,
                                         const float *__restrict__ variance,
                                         const float *__restrict__ scale,
                                         const float *__restrict__ shift, float *__restrict__ y) {
    FOR_ROW(at, length)
    y[at] = (x[at] - mean[blockIdx.x]) * rsqrtf(variance[blockIdx.x] + 1e-5F) * scale[i] + shift[i];
}

extern "C" __global__ void times(int n, const double *__restrict__ a, const double *__restrict__ x,
                                 double *__restrict__ y) {
    double own = 0;
    FOR_ROW(at, n) own += a[at] * x[i];
    own = block_sum(own);
    if (threadIdx.x == 0)
        y[blockIdx.x] = own;
}

// A block of 32 x 32 threads has 32 columns.
extern "C" __global__ void transposed_times(int n, const double *__restrict__ a,
                                            const double *__restrict__ x, double *__restrict__ y) {
    __shared__ double parts[32][32];
    const int i = blockIdx.x * 32 + threadIdx.x;
    double own = 0;
    for (int j = threadIdx.y; j < n; j += 32)
        own += a[j * n + i] * x[j];
    parts[threadIdx.y][threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.y != 0)
        return;
    for (int part = 1; part < 32; part++)
        own += parts[part][threadIdx.x];
    y[i] = own;
}

// A block of 32 x 8 threads has a tile of 32 x 32.
extern "C" __global__ void transpose(int n, const float *__restrict__ a, float *__restrict__ b) {
    __shared__ float tile[32][33];
    for (int j = 0; j < 32; j += 8)
        tile[threadIdx.y + j][threadIdx.x] =
            a[(blockIdx.y * 32 + threadIdx.y + j) * n + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8)
        b[(blockIdx.x * 32 + threadIdx.y + j) * n + blockIdx.y * 32 + threadIdx.x] =
            tile[threadIdx.x][threadIdx.y + j];
}

extern "C" __global__ void attract(int n, const float4 *__restrict__ bodies,
                                   float *__restrict__ pull) {
    const float4 own = bodies[blockIdx.x];
    float sums[3] = {};
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        const float4 other = bodies[i];
        const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
        const float inverse = rsqrtf(x * x + y * y + z * z + 0.01F);
        const float factor = other.w * inverse * inverse * inverse;
        sums[0] += factor * x;
        sums[1] += factor * y;
        sums[2] += factor * z;
    }
    for (int d = 0; d < 3; d++) {
        const float total = block_sum(sums[d]);
        if (threadIdx.x == 0)
            pull[d * n + blockIdx.x] = total;
        __syncthreads();
    }
}
