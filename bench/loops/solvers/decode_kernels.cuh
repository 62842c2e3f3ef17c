// A decoder's token as plain kernels. A row of a matrix has one warp, and a head has one block.

constexpr int width = 768, hidden = 4 * width, head_width = 64, context = 512;

__device__ float warp_sum(float own) {
    for (int distance = 16; distance != 0; distance /= 2)
        own += __shfl_xor_sync(~0U, own, distance);
    return own;
}

__device__ float warp_max(float own) {
    for (int distance = 16; distance != 0; distance /= 2)
        own = fmaxf(own, __shfl_xor_sync(~0U, own, distance));
    return own;
}

template <int tag, float over_warp(float)> __device__ float over_block(float own, float none) {
    __shared__ float of_warp[32];
    own = over_warp(own);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    return over_warp(threadIdx.x % 32 < blockDim.x / 32 ? of_warp[threadIdx.x % 32] : none);
}

__device__ int own_row() {
    return (blockIdx.x * blockDim.x + threadIdx.x) / 32;
}

template <int length>
__device__ float row_times(const float *__restrict__ w, const float *__restrict__ in) {
    const float4 *row = (const float4 *)(w + own_row() * length);
    float own = 0;
#pragma unroll
    for (int n = 0; n < length / 128; n++) {
        const float4 a = row[32 * n + threadIdx.x % 32];
        const float4 b = ((const float4 *)in)[32 * n + threadIdx.x % 32];
        own += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    }
    return warp_sum(own);
}

extern "C" __global__ void embed(int *position, const float *__restrict__ table, float *x) {
    const int at = *position + 1;
    x[threadIdx.x] = table[at * width + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
        *position = at;
}

extern "C" __global__ void normalise(const float *__restrict__ x, const float *__restrict__ scale,
                                     const float *__restrict__ shift, float *__restrict__ out) {
    const float own = x[threadIdx.x], times = scale[threadIdx.x], plus = shift[threadIdx.x];
    const float centred = own - over_block<0, warp_sum>(own, 0) / width;
    const float variance = over_block<1, warp_sum>(centred * centred, 0) / width;
    out[threadIdx.x] = centred * rsqrtf(variance + 1e-5F) * times + plus;
}

// The three matrices lie one after another, and so do their biases.
extern "C" __global__ void project(const int *__restrict__ position, const float *__restrict__ w,
                                   const float *__restrict__ bias, const float *__restrict__ in,
                                   float *q, float *keys, float *values) {
    const int i = own_row() % width, at = *position;
    const float out = row_times<width>(w, in) + bias[own_row()];
    if (threadIdx.x % 32 != 0)
        return;
    if (own_row() < width)
        q[i] = out;
    else
        (own_row() < 2 * width
             ? keys
             : values)[(i / head_width * context + at) * head_width + i % head_width] = out;
}

// It has 1,024 threads, of which 16 share each key and each value.
extern "C" __global__ void attend(const int *__restrict__ position, const float4 *__restrict__ q,
                                  const float4 *__restrict__ keys,
                                  const float4 *__restrict__ values, float *__restrict__ out) {
    __shared__ float scores[context];
    __shared__ float4 parts[64][16];
    const int count = *position + 1, lane = threadIdx.x % 16, group = threadIdx.x / 16;
    const int start = blockIdx.x * context * 16 + threadIdx.x;
    const float4 query = q[blockIdx.x * 16 + lane];
    float4 key[context / 64];
#pragma unroll
    for (int n = 0; n < context / 64; n++)
        key[n] = 64 * n + group < count ? keys[start + 1024 * n] : float4{};
#pragma unroll
    for (int n = 0; n < context / 64; n++) {
        float own =
            key[n].x * query.x + key[n].y * query.y + key[n].z * query.z + key[n].w * query.w;
        for (int distance = 8; distance != 0; distance /= 2)
            own += __shfl_xor_sync(~0U, own, distance);
        if (lane == 0)
            scores[64 * n + group] = own / 8;
    }
    __syncthreads();
    const float score = threadIdx.x < count ? scores[threadIdx.x] : -3e38F;
    const float weight = expf(score - over_block<2, warp_max>(score, -3e38F));
    const float total = over_block<3, warp_sum>(weight, 0);
    if (threadIdx.x < context)
        scores[threadIdx.x] = weight / total;
    __syncthreads();
    float4 sum = {};
#pragma unroll
    for (int n = 0; n < context / 64; n++) {
        const float4 value = 64 * n + group < count ? values[start + 1024 * n] : float4{};
        const float s = scores[64 * n + group];
        sum = {sum.x + s * value.x, sum.y + s * value.y, sum.z + s * value.z, sum.w + s * value.w};
    }
    parts[group][lane] = sum;
    __syncthreads();
    if (threadIdx.x >= head_width)
        return;
    float all = 0;
    for (int part = 0; part < 64; part++)
        all += ((const float *)parts[part])[threadIdx.x];
    out[blockIdx.x * head_width + threadIdx.x] = all;
}

template <int length>
__device__ void add_product(const float *w, const float *bias, const float *in, float *x) {
    const float before = x[own_row()] + bias[own_row()];
    const float out = row_times<length>(w, in);
    if (threadIdx.x % 32 == 0)
        x[own_row()] = before + out;
}

extern "C" __global__ void add_out(const float *w, const float *bias, const float *in, float *x) {
    add_product<width>(w, bias, in, x);
}

extern "C" __global__ void add_down(const float *w, const float *bias, const float *in, float *x) {
    add_product<hidden>(w, bias, in, x);
}

extern "C" __global__ void expand(const float *w, const float *__restrict__ bias, const float *in,
                                  float *__restrict__ out) {
    const float z = row_times<width>(w, in) + bias[own_row()];
    if (threadIdx.x % 32 == 0)
        out[own_row()] = 0.5F * z * (1 + tanhf(0.7978846F * (z + 0.044715F * z * z * z)));
}
