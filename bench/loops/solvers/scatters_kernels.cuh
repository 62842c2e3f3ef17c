// k-means and breadth-first search as plain kernels.

constexpr int dimensions = 16, centre_count = 32;

extern "C" __global__ void clear_sums(float *sums, int *counts) {
    sums[threadIdx.x] = 0;
    counts[threadIdx.x / dimensions] = 0;
}

// A block has the centres and its own sums in shared memory. Each centre's sums are in one bank.
extern "C" __global__ void assign_and_gather(int n, const float4 *__restrict__ points,
                                             const float4 *__restrict__ centres, float *sums,
                                             int *counts) {
    __shared__ float4 near[centre_count][dimensions / 4];
    __shared__ float own_sums[dimensions][centre_count];
    __shared__ int own_counts[centre_count];
    for (int k = threadIdx.x; k < centre_count * dimensions; k += blockDim.x) {
        if (k < centre_count * dimensions / 4)
            near[k / 4][k % 4] = centres[k];
        own_sums[k / centre_count][k % centre_count] = 0;
        own_counts[k % centre_count] = 0;
    }
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float4 own[dimensions / 4];
        for (int q = 0; q < dimensions / 4; q++)
            own[q] = points[4 * i + q];
        float least = 3e38F;
        int nearest = 0;
#pragma unroll 4
        for (int c = 0; c < centre_count; c++) {
            float distance = 0;
            for (int q = 0; q < dimensions / 4; q++) {
                const float4 centre = near[c][q];
                distance += (own[q].x - centre.x) * (own[q].x - centre.x);
                distance += (own[q].y - centre.y) * (own[q].y - centre.y);
                distance += (own[q].z - centre.z) * (own[q].z - centre.z);
                distance += (own[q].w - centre.w) * (own[q].w - centre.w);
            }
            if (distance < least) {
                least = distance;
                nearest = c;
            }
        }
        for (int q = 0; q < dimensions / 4; q++) {
            atomicAdd(&own_sums[4 * q][nearest], own[q].x);
            atomicAdd(&own_sums[4 * q + 1][nearest], own[q].y);
            atomicAdd(&own_sums[4 * q + 2][nearest], own[q].z);
            atomicAdd(&own_sums[4 * q + 3][nearest], own[q].w);
        }
        atomicAdd(&own_counts[nearest], 1);
    }
    __syncthreads();
    for (int k = threadIdx.x; k < centre_count * dimensions; k += blockDim.x) {
        atomicAdd(&sums[k], own_sums[k % dimensions][k / dimensions]);
        if (k < centre_count)
            atomicAdd(&counts[k], own_counts[k]);
    }
}

extern "C" __global__ void move_centres(const float *sums, const int *counts, float *centres) {
    const int count = counts[threadIdx.x / dimensions];
    if (count != 0)
        centres[threadIdx.x] = sums[threadIdx.x] / count;
}

extern "C" __global__ void start(int *depth, int *queue, int *length, int *found) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    depth[i] = i == 0 ? 0 : -1;
    if (i == 0) {
        *queue = *found = 0;
        *length = 1;
    }
}

extern "C" __global__ void expand(const int *__restrict__ length, const int *__restrict__ queue,
                                  const int *__restrict__ starts, const int *__restrict__ edges,
                                  int *depth, int *__restrict__ next, int *found) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < *length; i += gridDim.x * blockDim.x) {
        const int node = queue[i], level = depth[node] + 1;
        for (int e = starts[node]; e < starts[node + 1]; e++)
            if (atomicCAS(&depth[edges[e]], -1, level) == -1)
                next[atomicAdd(found, 1)] = edges[e];
    }
}

extern "C" __global__ void clear(int *length) {
    *length = 0;
}

extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

extern "C" __global__ void clear_and_test(int *length, const int *found,
                                          unsigned long long handle) {
    *length = 0;
    cudaGraphSetConditional(handle, *found != 0);
}
