/* The kernels that run a lambda, and their host versions. Private; see stf/lambda.cuh. */
#ifndef STF_LAMBDA_KERNELS_CUH
#define STF_LAMBDA_KERNELS_CUH

#include <stf/box.h>
#include <stf/kernel.h>

#include <cstring>
#include <utility>

/* The indices of one point. Those past the box's rank are 0. */
struct stf_index {
    int64_t i, j, k, l;
};

namespace stf_detail {

constexpr unsigned lambda_threads = 256;

/* In a reduction a thread takes so many points at once, a warp's width apart. */
constexpr unsigned lambda_batch = 4;
constexpr unsigned lambda_warp = 32;

/* Walking a box. Its points are numbered with the first index fastest. */

/* A point's distance from the box's first along each index: the digits of its number. */
struct offsets {
    uint64_t along[STF_MAX_RANK];
};

struct flat_box {
    int64_t lower[STF_MAX_RANK];
    uint64_t count[STF_MAX_RANK]; /* never 0, even if there are no points */
    uint64_t rank;
    uint64_t points;
    offsets step;       /* the number of threads in the grid */
    offsets batch_step; /* that of the points in their batches */
    offsets warp_step;  /* lambda_warp */

    __host__ __device__ offsets split(uint64_t number) const {
        offsets at;
        for (unsigned d = 0; d < STF_MAX_RANK; d++) {
            const uint64_t outer = d + 1 < rank ? number / count[d] : 0;
            at.along[d] = number - outer * count[d];
            number = outer;
        }
        return at;
    }

    /* Gives the point at `at`, and adds `by` to that. Adding with carries needs no division, and
     * the compiler drops the indices that a body does not use. */
    __host__ __device__ stf_index next(offsets &at, const offsets &by) const {
        int64_t index[STF_MAX_RANK];
        bool carry = false;
        for (unsigned d = 0; d < STF_MAX_RANK; d++) {
            index[d] = lower[d] + static_cast<int64_t>(at.along[d]);
            at.along[d] += by.along[d] + carry;
            carry = at.along[d] >= count[d];
            at.along[d] -= carry ? count[d] : 0;
        }
        return {index[0], index[1], index[2], index[3]};
    }
};

/* Accumulators. */

/* An argument that is a reduction. Operation::combine takes two Ts. */
template <class T, class Operation, bool accumulates = false> struct reduction {
    static_assert(std::is_trivially_copyable<T>::value && alignof(T) <= 64,
                  "stf: a reduction's type must be plain data, aligned to at most 64 bytes");
    stf_data data;
    T identity;
};

template <class Arg> constexpr bool is_reduction = false;
template <class T, class Operation, bool accumulates>
constexpr bool is_reduction<reduction<T, Operation, accumulates>> = true;

struct any_pointer {
    void *address;
    template <class T> __host__ __device__ operator T *() const {
        return static_cast<T *>(address);
    }
};

/* What a thread holds for the argument at a position. A task receives either the data or the
 * results, and `place` is the argument's among those. */
template <size_t position, size_t place, class Arg> struct slot {
    using pointer_type = any_pointer;
    static slot start(const Arg &) { return {}; }
    __host__ __device__ any_pointer pointer(void *const *data) { return {data[place]}; }
    __host__ __device__ void take(const slot &) {}
    __host__ __device__ void store(void *const *) const {}
};

template <size_t position, size_t place, class T, class Operation, bool accumulates>
struct slot<position, place, reduction<T, Operation, accumulates>> {
    using pointer_type = T *;
    T total;
    static slot start(const reduction<T, Operation, accumulates> &given) {
        return {given.identity};
    }
    __host__ __device__ T *pointer(void *const *) { return &total; }
    __host__ __device__ void take(const slot &other) {
        total = Operation::combine(total, other.total);
    }
    __host__ __device__ void store(void *const *results) const {
        T *result = static_cast<T *>(results[place]);
        *result = accumulates ? Operation::combine(*result, total) : total;
    }
};

template <class... Slots> struct totals : Slots... {
    template <class... Args> static totals start(const Args &...args) {
        return {Slots::start(args)...};
    }
    __host__ __device__ void take(const totals &other) { (Slots::take(other), ...); }
    __host__ __device__ void store(void *const *results) const { (Slots::store(results), ...); }
};

/* On the device. These are apart from their host versions, as a lambda may have only one side. */

/* The grid's threads take the points from `first` on, one at a time. */
template <class Body, class... Slots>
__device__ void walk_points(const flat_box &box, uint64_t first, Body &body,
                            [[maybe_unused]] totals<Slots...> &mine,
                            [[maybe_unused]] void *const *data) {
    const uint64_t step = uint64_t{gridDim.x} * lambda_threads;
    uint64_t point = first + uint64_t{blockIdx.x} * lambda_threads + threadIdx.x;
    if (point >= box.points)
        return;
    offsets at = box.split(point);
#pragma unroll 1
    for (; point < box.points; point += step)
        body(box.next(at, box.step), static_cast<Slots &>(mine).pointer(data)...);
}

/* Takes batches for as long as there is one for every thread, and returns how many points those
 * were. A batch has no test between its points, so that their loads overlap. If they lie in one
 * row, they also share the arithmetic on their indices, which would outweigh a light body. */
template <class Body, class... Slots>
__device__ uint64_t walk_batches(const flat_box &box, Body &body, totals<Slots...> &mine,
                                 [[maybe_unused]] void *const *data) {
    const uint64_t step = uint64_t{gridDim.x} * lambda_threads * lambda_batch;
    if (box.points < step)
        return 0;
    const uint64_t thread = uint64_t{blockIdx.x} * lambda_threads + threadIdx.x;
    const unsigned lane = threadIdx.x % lambda_warp;
    offsets at = box.split((thread - lane) * lambda_batch + lane);
    uint64_t done = 0;
#pragma unroll 1
    for (; done + step <= box.points; done += step) {
        offsets each = at;
        const stf_index index = box.next(at, box.batch_step);
        if (__all_sync(~0U, each.along[0] + (lambda_batch - 1) * lambda_warp < box.count[0])) {
#pragma unroll
            for (unsigned n = 0; n < lambda_batch; n++)
                body(stf_index{index.i + int64_t{n} * lambda_warp, index.j, index.k, index.l},
                     static_cast<Slots &>(mine).pointer(data)...);
        } else {
#pragma unroll
            for (unsigned n = 0; n < lambda_batch; n++)
                body(box.next(each, box.warp_step), static_cast<Slots &>(mine).pointer(data)...);
        }
    }
    return done;
}

/* Leaves in the first lane the totals of the first `lanes`. */
template <unsigned lanes, class Totals> __device__ void combine_lanes(Totals &mine) {
#pragma unroll
    for (unsigned distance = lanes / 2; distance != 0; distance /= 2) {
        unsigned words[(sizeof mine + 3) / 4] = {};
        memcpy(words, &mine, sizeof mine);
#pragma unroll
        for (unsigned &word : words)
            word = __shfl_xor_sync(~0U, word, static_cast<int>(distance));
        Totals other = mine;
        memcpy(static_cast<void *>(&other), words, sizeof other);
        mine.take(other);
    }
}

/* Leaves the block's totals in its first thread. */
template <class Totals> __device__ void combine_block(Totals &mine) {
    constexpr unsigned warps = lambda_threads / lambda_warp;
    struct alignas(Totals) room {
        unsigned char bytes[sizeof(Totals)];
    };
    __shared__ room of_warp[warps];
    combine_lanes<lambda_warp>(mine);
    if (threadIdx.x % lambda_warp == 0)
        memcpy(&of_warp[threadIdx.x / lambda_warp], &mine, sizeof mine);
    __syncthreads();
    if (threadIdx.x < lambda_warp) {
        memcpy(static_cast<void *>(&mine), &of_warp[threadIdx.x % warps], sizeof mine);
        combine_lanes<warps>(mine);
    }
}

template <class Body, class Totals, class... Pointers>
__global__ void walk_lambda(flat_box box, Body body, Pointers... data) {
    void *const pointers[] = {data..., nullptr};
    Totals nothing;
    walk_points(box, 0, body, nothing, pointers);
}

template <class Body, class Totals, class... Pointers>
__global__ void __launch_bounds__(lambda_threads)
    reduce_lambda(flat_box box, Body body, Totals mine, Totals *partials, Pointers... data) {
    void *const pointers[] = {data..., nullptr};
    walk_points(box, walk_batches(box, body, mine, pointers), body, mine, pointers);
    combine_block(mine);
    if (threadIdx.x == 0)
        partials[blockIdx.x] = mine;
}

template <class Totals, class... Pointers>
__global__ void __launch_bounds__(lambda_threads)
    finish_lambda(unsigned count, Totals mine, Totals *partials, Pointers... results) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    void *const pointers[] = {results...};
    const Totals identity = mine;
    constexpr unsigned batch = sizeof mine <= 32 ? 8 : 1; /* of loads that overlap */
    for (unsigned first = threadIdx.x; first < count; first += batch * lambda_threads) {
#pragma unroll
        for (unsigned n = 0; n < batch; n++) {
            const unsigned block = first + n * lambda_threads;
            Totals part = identity;
            if (block < count)
                part = partials[block];
            mine.take(part);
        }
    }
    combine_block(mine);
    if (threadIdx.x == 0)
        mine.store(pointers);
}

/* On the host. Each takes its kernel's arguments. */

template <class T> inline T &host_arg(const stf_host_call *call, size_t index) {
    return *static_cast<T *>(call->args[index].ptr);
}

template <size_t count> struct host_pointers {
    void *all[count + 1] = {};
    host_pointers(const stf_host_call *call, size_t first) {
        for (size_t i = first; i < call->arg_count; i++)
            all[i - first] = call->args[i].ptr;
    }
};

template <class Body, class... Slots>
inline void walk_on_host(const stf_host_call *call, uint64_t first, uint64_t end,
                         [[maybe_unused]] totals<Slots...> &mine, size_t first_datum) {
    const flat_box &box = host_arg<flat_box>(call, 0);
    const Body &body = host_arg<Body>(call, 1);
    [[maybe_unused]] const host_pointers<sizeof...(Slots)> data(call, first_datum);
    offsets at = box.split(first);
    for (uint64_t point = first; point < end; point++)
        body(box.next(at, {{1}}), static_cast<Slots &>(mine).pointer(data.all)...);
}

template <class Body, class Totals> int walk_lambda_on_host(const stf_host_call *call) {
    Totals nothing;
    walk_on_host<Body>(call, 0, host_arg<flat_box>(call, 0).points, nothing, 2);
    return 0;
}

/* A block has a run of points, and not every so many, which would defeat the cache. */
template <class Body, class Totals> int reduce_lambda_on_host(const stf_host_call *call) {
    const uint64_t points = host_arg<flat_box>(call, 0).points;
    const uint64_t blocks = call->launch->grid.x;
    const uint64_t run = (points + blocks - 1) / blocks;
    for (uint64_t block = 0; block < blocks; block++) {
        const uint64_t first = block * run;
        Totals mine = host_arg<Totals>(call, 2);
        walk_on_host<Body>(call, first, first + run < points ? first + run : points, mine, 4);
        stf_host_pointer(call, 3, Totals)[block] = mine;
    }
    return 0;
}

template <class Totals, size_t result_count> int finish_lambda_on_host(const stf_host_call *call) {
    Totals mine = host_arg<Totals>(call, 1);
    for (unsigned block = 0; block < host_arg<unsigned>(call, 0); block++)
        mine.take(stf_host_pointer(call, 2, Totals)[block]);
    mine.store(host_pointers<result_count>(call, 3).all);
    return 0;
}

} // namespace stf_detail

#endif
