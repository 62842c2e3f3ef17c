/* What every generated kernel includes. NVRTC compiles it, with functions on the device by default.
 * Bodies can see all of it, so its own names end in an underscore. */
#include "math.cuh"

#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Static_assert static_assert
#define __null nullptr
#define restrict __restrict__

namespace stf_ {

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t, intmax_t, ptrdiff_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t, uintptr_t, uintmax_t;

#include "body_common.cuh"

#define STF_ATOMIC_(suffix, type, native)                                                          \
    inline type stf_atomic_add_##suffix(type *target, type term) {                                 \
        return (type)atomicAdd((native *)target, (native)term);                                    \
    }
STF_ATOMIC_(i32, int32_t, int)
STF_ATOMIC_(u32, uint32_t, unsigned)
STF_ATOMIC_(i64, int64_t, unsigned long long)
STF_ATOMIC_(u64, uint64_t, unsigned long long)
STF_ATOMIC_(f32, float, float)
#if __CUDA_ARCH__ >= 600
STF_ATOMIC_(f64, double, double)
#endif

/* The frame, as the recorder lays it out. */

struct stf_tickets_ {
    unsigned finished; /* blocks; wraps to 0 with the last */
    unsigned barrier;  /* arrivals; they carry into the top bit, and leave the others 0 */
};

struct stf_head_ {
    int64_t lower[4];
    int64_t count[4];
    stf_tickets_ *tickets;
};

template <int indexed> struct stf_frame_ {
    stf_head_ head;
    stf_indexing_ at[indexed];
};

template <> struct stf_frame_<0> { stf_head_ head; };

/* Loops with indices. */

template <int rank> struct stf_point_ { int64_t index[4]; };

inline int64_t stf_offset_of_(const stf_indexing_ &at, int64_t i, int64_t j = 0, int64_t k = 0,
                              int64_t l = 0) {
    return at.offset + i * at.stride[0] + j * at.stride[1] + k * at.stride[2] + l * at.stride[3];
}

template <int rank> int64_t stf_offset_(const stf_indexing_ &at, stf_point_<rank> point) {
    return stf_offset_of_(at, point.index[0], point.index[1], point.index[2], point.index[3]);
}

template <int rank, bool unrolled, class Body>
__forceinline__ void stf_walk_row_(const stf_head_ &head, int64_t j, int64_t k, int64_t l,
                                   Body &body) {
    const int64_t step = (int64_t)gridDim.x * blockDim.x;
    const int64_t end = head.lower[0] + head.count[0];
    int64_t i = head.lower[0] + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if constexpr (unrolled) {
#pragma unroll 1
        for (; i + 3 * step < end; i += 4 * step) {
#pragma unroll
            for (int n = 0; n < 4; n++)
                body(stf_point_<rank>{{i + n * step, j, k, l}});
        }
    }
#pragma unroll 1
    for (; i < end; i += step)
        body(stf_point_<rank>{{i, j, k, l}});
}

template <int rank, bool unrolled, class Body>
__forceinline__ void stf_walk_plane_(const stf_head_ &head, int64_t k, int64_t l, Body &body) {
#pragma unroll 1
    for (int64_t y = blockIdx.y * blockDim.y + threadIdx.y; y < head.count[1];
         y += gridDim.y * blockDim.y)
        stf_walk_row_<rank, unrolled>(head, head.lower[1] + y, k, l, body);
}

template <int rank, bool unrolled, class Body>
__forceinline__ void stf_walk_(const stf_head_ &head, Body body) {
    if constexpr (rank == 1) {
        stf_walk_row_<rank, unrolled>(head, 0, 0, 0, body);
    } else if constexpr (rank == 2) {
        stf_walk_plane_<rank, unrolled>(head, 0, 0, body);
    } else {
        const int64_t planes = head.count[2] * head.count[3];
#pragma unroll 1
        for (int64_t z = blockIdx.z * blockDim.z + threadIdx.z; z < planes;
             z += gridDim.z * blockDim.z) {
            const int64_t w = rank == 4 ? z / head.count[2] : 0;
            stf_walk_plane_<rank, unrolled>(head, head.lower[2] + z - w * head.count[2],
                                            rank == 4 ? head.lower[3] + w : 0, body);
        }
    }
}

/* Launches. */

inline stf_team_ stf_team_of_(const stf_head_ &head) {
    extern __shared__ __align__(16) unsigned char stf_block_memory_[];
    return {{(int64_t)blockIdx.x * blockDim.x + threadIdx.x, blockIdx.x, threadIdx.x},
            {(int64_t)gridDim.x * blockDim.x, gridDim.x, blockDim.x},
            stf_block_memory_,
            head.tickets};
}

inline void stf_sync_block_() {
    __syncthreads();
}

inline void stf_sync_grid_(void *tickets) {
    const unsigned top = 1U << 31;
    unsigned *barrier = &((stf_tickets_ *)tickets)->barrier;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        const unsigned before = atomicAdd(barrier, blockIdx.x == 0 ? top - (gridDim.x - 1) : 1);
        while (((*(volatile unsigned *)barrier ^ before) & top) == 0) {
        }
        __threadfence();
    }
    __syncthreads();
}

/* Reductions. Each step folds in an order that the launch shape alone decides. */

template <class T> T stf_add_(T a, T b) {
    return a + b;
}
template <class T> T stf_multiply_(T a, T b) {
    return a * b;
}
template <class T> T stf_lesser_(T a, T b) {
    return b < a ? b : a;
}
template <class T> T stf_greater_(T a, T b) {
    return b > a ? b : a;
}
template <class T> T stf_both_(T a, T b) {
    return a && b;
}
template <class T> T stf_either_(T a, T b) {
    return a || b;
}
template <class T> T stf_and_bits_(T a, T b) {
    return a & b;
}
template <class T> T stf_or_bits_(T a, T b) {
    return a | b;
}

/* These convert to that value of any arithmetic type. */
struct stf_highest_ {
    template <class T> operator T() const {
        if constexpr ((double)(T)0.25 == 0.25)
            return (T)stf_infinity_;
        else
            return (T)(~0UL >> (64 - 8 * sizeof(T) + ((T)-1 < (T)0)));
    }
};

struct stf_lowest_ {
    template <class T> operator T() const {
        if constexpr ((double)(T)0.25 == 0.25)
            return (T)-stf_infinity_;
        else
            return (T)-1 < (T)0 ? (T)(~0UL << (8 * sizeof(T) - 1)) : (T)0;
    }
};

/* Accumulators as the words that shuffles and loads move. Few are unrolled and inlined, which keeps
 * them in registers; for many that would take most of a minute to compile. */
template <class Sums> union stf_words_ {
    static constexpr int count = (sizeof(Sums) + 3) / 4;
    static constexpr int unroll = count <= 16 ? count : 1;

    unsigned word[count];
    Sums sums;

    stf_words_() {}
    explicit stf_words_(const Sums &from) {
        word[count - 1] = 0;
        sums = from;
    }

    __noinline__ void fold_by_call(Sums &own) const { own.stf_fold_(sums); }

    void fold_into(Sums &own) const {
        if constexpr (unroll == count)
            own.stf_fold_(sums);
        else
            fold_by_call(own);
    }
};

inline unsigned stf_thread_() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

inline unsigned stf_threads_() {
    return blockDim.x * blockDim.y * blockDim.z;
}

/* Called by the first `lanes` lanes of a warp, and leaves their total in the first. */
template <class Sums> __forceinline__ void stf_fold_warp_(Sums &own, unsigned lanes) {
    const unsigned mask = ~0U >> (32 - lanes);
#pragma unroll(sizeof(Sums) <= 8 ? 5 : 1)
    for (unsigned distance = 16; distance != 0; distance /= 2) {
        stf_words_<Sums> other(own);
#pragma unroll(other.unroll)
        for (int w = 0; w < other.count; w++)
            other.word[w] = __shfl_down_sync(mask, other.word[w], distance);
        if (stf_thread_() % 32 + distance < lanes)
            other.fold_into(own);
    }
}

/* Leaves the block's total in its first thread. A barrier must lie between two calls. */
template <class Sums> __forceinline__ void stf_fold_block_(Sums &own) {
    __shared__ stf_words_<Sums> of_warp[32];
    const unsigned thread = stf_thread_();
    const unsigned warps = (stf_threads_() + 31) / 32;
    stf_fold_warp_(own, ::min(32U, stf_threads_() - thread / 32 * 32));
    if (thread % 32 == 0)
        of_warp[thread / 32].sums = own;
    __syncthreads();
    if (thread < warps) {
        own = of_warp[thread].sums;
        stf_fold_warp_(own, warps);
    }
}

/* Publishes the caller's stores. The last to call it sees those of all the others. */
inline bool stf_finishes_last_(unsigned *finished, unsigned blocks) {
    unsigned before;
#if __CUDA_ARCH__ >= 700
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(finished), "r"(blocks - 1)
                 : "memory");
#else
    __threadfence();
    before = atomicInc(finished, blocks - 1);
    __threadfence();
#endif
    return before == blocks - 1;
}

/* True for the one thread that ends with the grid's total. Whichever block finishes last folds the
 * totals of all, its own among them, by their numbers. */
template <class Sums>
__forceinline__ bool stf_fold_grid_(Sums &own, unsigned *partials, const stf_head_ &head) {
    const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
    stf_words_<Sums> *of_block = (stf_words_<Sums> *)partials;
    stf_fold_block_(own);
    if (blocks == 1)
        return stf_thread_() == 0;

    bool last = false;
    if (stf_thread_() == 0) {
        of_block[blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)].sums = own;
        last = stf_finishes_last_(&head.tickets->finished, blocks);
    }
    if (!__syncthreads_or(last))
        return false;

    own.stf_start_();
#pragma unroll(sizeof(Sums) <= 8 ? 4 : 1)
    for (unsigned block = stf_thread_(); block < blocks; block += stf_threads_()) {
        stf_words_<Sums> other;
#pragma unroll(other.unroll)
        for (int w = 0; w < other.count; w++)
            other.word[w] = __ldcg(&of_block[block].word[w]);
        other.fold_into(own);
    }
    stf_fold_block_(own);
    return stf_thread_() == 0;
}

} // namespace stf_
