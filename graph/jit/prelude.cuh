/* What every generated kernel includes. NVRTC compiles it, with functions on the device by default.
 * Bodies can see all of it, so its own names end in an underscore. */
#include "dialect.cuh"
#include "math.cuh"

namespace stf_ {

#include "body_common.cuh"

/* The frame: see lib/ir/launch.h. A launch's is as recorded, with its box's lower bounds first. */

struct stf_counters_ {
    unsigned finished; /* blocks; wraps to 0 with the last */
    unsigned barrier;  /* arrivals; they carry into the top bit, and leave the others 0 */
    unsigned taken_chunks, prepared_chunks, past_waiting; /* see stf_prepare_ */
    unsigned taken_tiles;
};

template <class Index, int count> struct stf_frame_ {
    stf_counters_ *counters;
    Index words[count];
};

/* Comes before a kernel touches any data, as it may have been launched while its predecessor was
 * still running. A small grid leaves room for its successor to be launched at once. A larger one
 * would be slowed by the successor's waiting blocks, so that launch comes as its own blocks end. */
template <unsigned most_blocks> void stf_await_() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (most_blocks != 0 && gridDim.x * gridDim.y <= most_blocks)
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Starts to bring memory into the L2 cache. That is safe even while another kernel writes it. */
inline void stf_prefetch_(const void *address) {
#ifdef __CUDACC_RTC__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/* Launches. */

/* On a grid of devices, a body counts the blocks of the other parts too. */
inline stf_team_ stf_team_of_(stf_counters_ *counters, const int64_t *lower) {
    extern __shared__ __align__(16) unsigned char stf_block_memory_[];
    const int64_t block = blockIdx.x + lower[0];
    const int64_t blocks = gridDim.x + lower[1];
    return {{block * blockDim.x + threadIdx.x, block, threadIdx.x},
            {blocks * blockDim.x, blocks, blockDim.x},
            stf_block_memory_,
            counters};
}

inline void stf_sync_block_() {
    __syncthreads();
}

/* For one thread of each block, between two barriers of that block. */
inline void stf_meet_(stf_counters_ *counters) {
    const unsigned top = 1U << 31;
    const unsigned share = blockIdx.x == 0 ? top - (gridDim.x - 1) : 1;
    unsigned *barrier = &counters->barrier;
    unsigned before, now;
    if (gridDim.x == 1)
        return;
#if __CUDA_ARCH__ >= 700
    asm volatile("atom.release.gpu.add.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(barrier), "r"(share)
                 : "memory");
    do
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(barrier) : "memory");
    while (((now ^ before) & top) == 0);
#else
    __threadfence();
    before = atomicAdd(barrier, share);
    do {
        now = *(volatile unsigned *)barrier;
        __threadfence();
    } while (((now ^ before) & top) == 0);
#endif
}

inline void stf_sync_grid_(void *counters) {
    __syncthreads();
    if (threadIdx.x == 0)
        stf_meet_((stf_counters_ *)counters);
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
    return b < a || b != b ? b : a;
}
template <class T> T stf_greater_(T a, T b) {
    return b > a || b != b ? b : a;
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

/* Called by the first `lanes` lanes of a warp, and leaves their total in the first. Here and below,
 * `whole` says that the block is whole warps. What the upper lanes then fold is never used.
 *
 * A whole warp can also fold only lanes that lie under `width` apart, or a multiple of `step`. */
template <bool whole, class Sums>
__forceinline__ void stf_fold_warp_(Sums &own, unsigned lanes, unsigned width = 32,
                                    unsigned step = 1) {
    const unsigned mask = whole ? ~0U : ~0U >> (32 - lanes);
#pragma unroll(sizeof(Sums) <= 8 ? 5 : 1)
    for (unsigned distance = 16; distance != 0; distance /= 2) {
        if (distance >= width || distance < step)
            continue;
        stf_words_<Sums> other(own);
#pragma unroll(other.unroll)
        for (int w = 0; w < other.count; w++)
            other.word[w] = __shfl_down_sync(mask, other.word[w], distance);
        if (whole || threadIdx.x % 32 + distance < lanes)
            other.fold_into(own);
    }
}

/* Leaves the block's total in its first thread. A barrier must lie between two calls. */
template <bool whole, class Sums> __forceinline__ void stf_fold_block_(Sums &own) {
    __shared__ stf_words_<Sums> of_warp[32];
    const unsigned thread = threadIdx.x;
    const unsigned warps = (blockDim.x + 31) / 32;
    stf_fold_warp_<whole>(own, ::min(32U, blockDim.x - thread / 32 * 32));
    if (thread % 32 == 0)
        of_warp[thread / 32].sums = own;
    __syncthreads();
    if (thread >= (whole ? 32 : warps))
        return;
    if (thread < warps)
        own = of_warp[thread].sums;
    else
        own.stf_start_();
    stf_fold_warp_<whole>(own, warps);
}

/* Gives the whole block its first thread's value. A barrier must lie between two calls with one
 * `tag`. */
template <int tag = 0, class T> __forceinline__ T stf_from_first_thread_(const T own) {
    __shared__ stf_words_<T> of_first[1];
    if (threadIdx.x == 0)
        of_first[0].sums = own;
    __syncthreads();
    return of_first[0].sums;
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

/* Folds in what another block has left. */
template <class Sums>
__forceinline__ void stf_fold_partial_(Sums &own, const stf_words_<Sums> &left) {
    stf_words_<Sums> other;
#pragma unroll(other.unroll)
    for (int w = 0; w < other.count; w++)
        other.word[w] = __ldcg(&left.word[w]);
    other.fold_into(own);
}

/* True for the one thread that ends with the grid's total. Whichever block finishes last folds the
 * totals of all, its own among them, by their numbers. */
template <bool whole, class Sums>
__forceinline__ bool stf_fold_grid_(Sums &own, unsigned *partials, stf_counters_ *counters) {
    const unsigned blocks = gridDim.x;
    stf_words_<Sums> *of_block = (stf_words_<Sums> *)partials;
    stf_fold_block_<whole>(own);
    if (blocks == 1)
        return threadIdx.x == 0;

    bool last = false;
    if (threadIdx.x == 0) {
        of_block[blockIdx.x].sums = own;
        last = stf_finishes_last_(&counters->finished, blocks);
    }
    if (!__syncthreads_or(last))
        return false;

    own.stf_start_();
#pragma unroll 1
    for (unsigned block = threadIdx.x; block < blocks; block += blockDim.x)
        stf_fold_partial_(own, of_block[block]);
    stf_fold_block_<whole>(own);
    return threadIdx.x == 0;
}

/* Work that must come before a kernel's own, such as clearing memory. The blocks that start first
 * do it, a chunk at a time, so that none waits for a block that the device has no room for. */

constexpr unsigned stf_chunk_ = 4096;

inline void stf_pause_() {
#if __CUDA_ARCH__ >= 700
    __nanosleep(20);
#else
    __threadfence();
#endif
}

/* For a whole block: the next number, from 0. */
template <int = 0> __forceinline__ unsigned stf_take_number_(unsigned *taken) {
    __syncthreads();
    return stf_from_first_thread_<-1>(threadIdx.x == 0 ? atomicAdd(taken, 1U) : 0U);
}

/* Every block calls this, and later the next. They call work(first, end) for parts of `count`. */
template <class Work>
__forceinline__ void stf_prepare_(stf_counters_ *counters, uint64_t count, Work work) {
#pragma unroll 1
    for (uint64_t first = 0;; first += stf_chunk_) {
        if (gridDim.x != 1)
            first = (uint64_t)stf_take_number_(&counters->taken_chunks) * stf_chunk_;
        if (first >= count)
            return;
        work(first, first + stf_chunk_ < count ? first + stf_chunk_ : count);
        __syncthreads();
        if (threadIdx.x == 0 && gridDim.x != 1) {
            __threadfence();
            atomicAdd(&counters->prepared_chunks, 1U);
        }
    }
}

template <int = 0>
__forceinline__ void stf_await_prepared_(stf_counters_ *counters, uint64_t count) {
    if (threadIdx.x == 0 && gridDim.x != 1) {
        while ((uint64_t) * (volatile unsigned *)&counters->prepared_chunks * stf_chunk_ < count)
            stf_pause_();
        __threadfence();
        if (stf_finishes_last_(&counters->past_waiting, gridDim.x))
            counters->taken_chunks = counters->prepared_chunks = 0;
    }
    __syncthreads();
}

} // namespace stf_

#include "sweeps.cuh"
