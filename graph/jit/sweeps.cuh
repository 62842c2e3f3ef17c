/* The prelude's end: how a kernel's threads sweep a box, and pass elements and totals on. */
namespace stf_ {

/* A point's indices are int in a compact loop, and otherwise int64_t. */
template <class Index> struct stf_point_ { Index index[4]; };

inline int64_t stf_offset_of_(const stf_indexing_ &at, int64_t i, int64_t j = 0, int64_t k = 0,
                              int64_t l = 0) {
    return at.offset + i * at.stride[0] + j * at.stride[1] + k * at.stride[2] + l * at.stride[3];
}

inline int64_t stf_offset_(const stf_indexing_ &at, stf_point_<int64_t> point) {
    return stf_offset_of_(at, point.index[0], point.index[1], point.index[2], point.index[3]);
}

/* The terms may wrap around, as their sum is in range. */
inline unsigned stf_offset_(const stf_indexing_ &at, stf_point_<int> point) {
    unsigned offset = (unsigned)at.offset + point.index[0];
#pragma unroll
    for (int d = 1; d < 4; d++)
        offset += point.index[d] * (unsigned)at.stride[d];
    return offset;
}

inline const stf_indexing_ &stf_seen_from_(const stf_indexing_ &at, stf_point_<int64_t>) {
    return at;
}

/* The same values, in a form that tells the compiler how small they are. */
inline stf_indexing_ stf_seen_from_(stf_indexing_ at, stf_point_<int>) {
#pragma unroll
    for (int d = 0; d < 4; d++) {
        at.stride[d] = d == 0 ? 1 : (int)at.stride[d];
        at.extent[d] = (int)at.extent[d];
    }
    return at;
}

/* The type without const. */
template <class T> using stf_plain_ = decltype(stf_copy_of_(*(T *)nullptr));

inline uint64_t stf_divide_(uint64_t n, const stf_divisor_ &by) {
    return (__umul64hi(n, by.magic) + n) >> (unsigned)by.shift;
}

inline unsigned stf_divide_(unsigned n, const stf_divisor_ &by) {
    return (__umulhi(n, (unsigned)by.magic) + n) >> (unsigned)by.shift;
}

/* An item's point, but with the first index counted from 0. */
template <int rank, class Index, class Item>
__forceinline__ stf_point_<Index> stf_locate_(const stf_head_ &head, Item item) {
    stf_point_<Index> point = {};
#pragma unroll
    for (int d = 0; d < rank; d++) {
        const Item outer = d + 1 < rank ? stf_divide_(item, head.sides[d]) : 0;
        const Item position = d + 1 < rank ? item - outer * (Item)head.sides[d].value : item;
        point.index[d] = (Index)position + (d == 0 ? 0 : (Index)head.lower[d]);
        item = outer;
    }
    return point;
}

/* A batch's points lie a warp's width apart, so that a warp takes one run of a row. One that passes
 * the row's end goes point by point. */
template <int rank, int batch, class One, class Many>
__forceinline__ void stf_walk_compact_(const stf_head_ &head, One &one, Many &many) {
#pragma unroll 1
    for (unsigned item = blockIdx.x * blockDim.x + threadIdx.x; item < (unsigned)head.items;
         item += gridDim.x * blockDim.x) {
        stf_point_<int> point = stf_locate_<rank, int>(head, item);
        const bool batched = batch > 1 && head.batched;
        const int end = (int)head.lower[0] + (int)head.count[0];
        int &i = point.index[0];
        i = (int)head.lower[0] + (batched ? i * batch - i % 32U * (batch - 1) : i);
        if (batched && i + 32 * (batch - 1) < end) {
            many(point);
            continue;
        }
#pragma unroll 1
        for (; i < end; i += 32) {
            one(point);
            if (!batched)
                break;
        }
    }
}

template <int rank, class One>
__forceinline__ void stf_walk_wide_(const stf_head_ &head, One &one) {
    const uint64_t step = (uint64_t)gridDim.x * blockDim.x;
#pragma unroll 1
    for (uint64_t item = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; item < head.items;
         item += step) {
        stf_point_<int64_t> point = stf_locate_<rank, int64_t>(head, item);
        point.index[0] += head.lower[0];
        one(point);
    }
}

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
    ::memcpy(__builtin_addressof(to), __builtin_addressof(from), sizeof to);
}

template <class A, class B> constexpr bool stf_is_same_ = false;
template <class A> constexpr bool stf_is_same_<A, A> = true;

/* A fused kernel with any other type does not compile, and so its loops run one by one. */
template <class T> constexpr bool stf_is_bytes_ = __is_trivially_copyable(T);
template <class T> constexpr bool stf_is_bytes_<volatile T> = false;

template <class T, class Raw> __forceinline__ stf_plain_<T> stf_as_(const Raw raw) {
    static_assert(stf_is_bytes_<T> && stf_is_same_<const T, const stf_plain_<T>>,
                  "copying its bytes must copy it, and it must not be an array");
    stf_plain_<T> value;
    stf_copy_(value, raw);
    return value;
}

/* Keeps the compiler from moving accesses of one type past those of another. */
inline void stf_keep_order_() {
    asm volatile("" ::: "memory");
}

/* A sweep is a function of a count and a point, which runs a batch of that many from there. */
template <int count> struct stf_count_ { static constexpr int value = count; };

template <class Index> constexpr int stf_bytes_of_ = sizeof(Index);
template <> constexpr int stf_bytes_of_<void> = 0;

/* With void for the index, the frame says which it is. The loops are flat because most threads of a
 * small box take one item, and the compiler gives nested loops a long preamble. */
template <int rank, int batch, class Index, class Sweep>
__forceinline__ void stf_run_shared_(const stf_head_ &head, Sweep sweep) {
    auto one = [&](const auto point) { sweep(stf_count_<1>(), point); };
    auto many = [&](const auto point) { sweep(stf_count_<batch>(), point); };
    if constexpr (stf_bytes_of_<Index> == sizeof(int))
        stf_walk_compact_<rank, batch>(head, one, many);
    else if constexpr (stf_bytes_of_<Index> == sizeof(int64_t))
        stf_walk_wide_<rank>(head, one);
    else if (__builtin_expect(head.compact, 1))
        stf_walk_compact_<rank, batch>(head, one, many);
    else
        stf_walk_wide_<rank>(head, one);
}

/* The calling thread runs a box of one point. */
template <int rank, class Index, class Sweep>
__forceinline__ void stf_run_alone_(const stf_head_ &head, Sweep sweep) {
    stf_point_<Index> point = {};
#pragma unroll
    for (int d = 0; d < rank; d++)
        point.index[d] = (Index)head.lower[d];
    sweep(stf_count_<1>(), point);
}

/* True for one thread, once all others have got here. It sees what they wrote. */
inline bool stf_ends_last_(const stf_head_ &head) {
    __syncthreads();
    return threadIdx.x == 0 &&
           (gridDim.x == 1 || stf_finishes_last_(&head.counters->finished, gridDim.x));
}

/* In a resident kernel each block leaves its total before a barrier, and every block folds them all
 * after it. Iterations alternate between two sets, as a fast block may be one ahead. `before` is at
 * least the size of the accumulators of the sweeps before this one. */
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
