/* What the kernels of several loops include besides the prelude. */
namespace stf_ {

template <int boxes, int indexed> struct stf_frames_ {
    stf_head_ head[boxes];
    stf_indexing_ at[indexed];
};

template <int boxes> struct stf_frames_<boxes, 0> { stf_head_ head[boxes]; };

/* Loops may give one datum different types, so between their bodies an element is just bytes. */
template <int alignment> struct stf_word_ { typedef uint64_t type; };
template <> struct stf_word_<1> { typedef uint8_t type; };
template <> struct stf_word_<2> { typedef uint16_t type; };
template <> struct stf_word_<4> { typedef uint32_t type; };

template <int size, int alignment> struct alignas(alignment) stf_bytes_ {
    typedef typename stf_word_<alignment>::type word;
    word words[size / sizeof(word)];
};

template <class T> using stf_raw_ = stf_bytes_<sizeof(T), alignof(T)>;

template <class To, class From> __forceinline__ void stf_copy_(To &to, const From &from) {
    static_assert(sizeof to == sizeof from, "recording has checked the elements' sizes");
    memcpy(&to, &from, sizeof to);
}

template <class T, class Raw> __forceinline__ stf_plain_<T> stf_as_(const Raw raw) {
    stf_plain_<T> value;
    stf_copy_(value, raw);
    return value;
}

/* Keeps the compiler from moving accesses of one type past those of another. */
inline void stf_keep_order_() {
    asm volatile("" ::: "memory");
}

/* A step is a function of a count and a point, which runs a batch of that many from there. */
template <int count> struct stf_count_ { static constexpr int value = count; };

template <int rank, int batch, class Index, class Step>
__forceinline__ void stf_run_shared_(const stf_head_ &head, Step step) {
    auto one = [&](const stf_point_<Index> point) { step(stf_count_<1>(), point); };
    if constexpr (sizeof(Index) == sizeof(int)) {
        auto many = [&](const stf_point_<int> point) { step(stf_count_<batch>(), point); };
        stf_walk_compact_<rank, batch>(head, one, many);
    } else {
        stf_walk_wide_<rank>(head, one);
    }
}

/* The calling thread runs a box of one point. */
template <int rank, class Index, class Step>
__forceinline__ void stf_run_alone_(const stf_head_ &head, Step step) {
    stf_point_<Index> point = {};
#pragma unroll
    for (int d = 0; d < rank; d++)
        point.index[d] = (Index)head.lower[d];
    step(stf_count_<1>(), point);
}

/* True for one thread, once all others have got here. It sees what they wrote. */
inline bool stf_ends_last_(const stf_head_ &head) {
    __syncthreads();
    return threadIdx.x == 0 &&
           (gridDim.x == 1 || stf_finishes_last_(&head.tickets->finished, gridDim.x));
}

/* In a resident kernel each block leaves its total before a barrier, and every block folds them all
 * after it. Iterations alternate between two sets, as a fast block may be one ahead. `before` is at
 * least the size of the accumulators of the steps before this one. */
template <class Sums>
__forceinline__ Sums *stf_totals_(unsigned *partials, unsigned before, int64_t iteration) {
    return (Sums *)((unsigned char *)partials + 2 * before * gridDim.x) +
           ((unsigned)iteration & 1) * gridDim.x;
}

template <class Sums> __forceinline__ void stf_leave_total_(Sums &own, Sums *totals) {
    stf_fold_block_<true>(own);
    if (threadIdx.x == 0)
        totals[blockIdx.x] = own;
}

/* For a block's first warp. Its first thread gets the grid's total. Several loads are issued before
 * any is needed, as the whole grid waits for them. */
template <class Sums> __forceinline__ Sums stf_gather_(const Sums *totals) {
    constexpr int at_once = sizeof(Sums) <= 16 ? 5 : 1;
    Sums all;
    all.stf_start_();
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < gridDim.x; first += 32 * at_once) {
        Sums some[at_once];
#pragma unroll
        for (int n = 0; n < at_once; n++)
            if (first + 32 * n < gridDim.x)
                some[n] = totals[first + 32 * n];
#pragma unroll
        for (int n = 0; n < at_once; n++)
            if (first + 32 * n < gridDim.x)
                all.stf_fold_(some[n]);
    }
    stf_fold_warp_<true>(all, 32);
    return all;
}

template <class Raw> __forceinline__ bool stf_holds_(const Raw condition) {
    bool holds = false;
#pragma unroll
    for (unsigned w = 0; w < sizeof condition / sizeof condition.words[0]; w++)
        holds |= condition.words[w] != 0;
    return holds;
}

} // namespace stf_
