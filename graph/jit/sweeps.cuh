/* The prelude's end: how a kernel's threads sweep a box, and pass elements and totals on. */
namespace stf_ {

/* A point's indices are int in a compact loop, and otherwise int64_t. */
template <class Index> struct stf_point_ { Index index[4]; };

/* A compact loop's stride. An index times it has 32 bits, as every offset in the datum has. */
struct stf_stride_ {
    int value;
    operator int64_t() const { return value; }
    template <class T> friend int operator*(T index, stf_stride_ stride) {
        return (int)index * stride.value;
    }
};

struct stf_compact_indexing_ {
    int offset;
    stf_stride_ stride[4];
    int64_t extent[4];

    operator stf_indexing_() const {
        return {offset,
                {stride[0], stride[1], stride[2], stride[3]},
                {extent[0], extent[1], extent[2], extent[3]}};
    }
};

/* Dimension `unit` has a stride of 1, and those that are not `moving` 0, which the compiler then
 * knows. Only whole data have extents. */
template <int unit, unsigned moving = 15, class Index>
__forceinline__ auto stf_indexing_of_(const Index *strides, const Index *extents = nullptr) {
    typename stf_either_type_<sizeof(Index) == 8, stf_indexing_, stf_compact_indexing_>::type at;
    at.offset = strides[0];
#pragma unroll
    for (int d = 0; d < 4; d++) {
        at.stride[d] = {d == unit ? 1 : moving >> d & 1 ? strides[1 + d] : 0};
        at.extent[d] = extents ? extents[d] : 0;
    }
    return at;
}

/* An indexing that keeps each index from `first` to `first + width`, and whose offset is that of
 * the first ones. For a constant offset from the point, the compiler makes the comparison. Helpers
 * take every array in this form, and it bounds nothing for a whole one. */
template <class Index> struct stf_bounded_ {
    typedef typename stf_either_type_<sizeof(Index) == 8, uint64_t, unsigned>::type Count;

    Index offset;
    struct Stride {
        Index value;
        Count first, width;

        template <class T> friend Index operator*(T index, Stride stride) {
            const Count from_first = (Count)(Index)index - stride.first;
            return (Index)(from_first < stride.width ? from_first : stride.width) * stride.value;
        }
    } stride[4];
    int64_t extent[4];

    template <class Whole> __forceinline__ stf_bounded_(const Whole &whole) : offset(whole.offset) {
#pragma unroll
        for (int d = 0; d < 4; d++) {
            stride[d] = {(Index)(int64_t)whole.stride[d], 0, ~(Count)0};
            extent[d] = whole.extent[d];
        }
    }
};

/* The indexing as one point sees it. `reach` is the lowest and the highest offset of each index. */
template <class Index, int... reach, class Whole, class... Indices>
__forceinline__ stf_bounded_<Index> stf_around_(const Whole &whole, Indices... indices) {
    constexpr int offsets[] = {reach...};
    const Index point[] = {(Index)indices...};
    stf_bounded_<Index> at(whole);
#pragma unroll
    for (int d = 0; d < 4; d++) {
        if (d < sizeof...(indices)) {
            const Index first = point[d] + offsets[2 * d];
            at.offset += first * at.stride[d].value;
            at.stride[d].first = first;
            at.stride[d].width = offsets[2 * d + 1] - offsets[2 * d];
        } else {
            at.stride[d].width = at.extent[d] - 1;
        }
    }
    return at;
}

template <class Indexing>
__forceinline__ auto stf_offset_of_(const Indexing &at, int64_t i, int64_t j = 0, int64_t k = 0,
                                    int64_t l = 0) {
    return at.offset + i * at.stride[0] + j * at.stride[1] + k * at.stride[2] + l * at.stride[3];
}

template <class Indexing, class Point>
__forceinline__ auto stf_offset_(const Indexing &at, const Point &point) {
    return stf_offset_of_(at, point.index[0], point.index[1], point.index[2], point.index[3]);
}

/* The compiler then loads neighbouring members of a struct together. */
template <class T> __forceinline__ T *stf_aligned_(T *elements) {
    return (T *)__builtin_assume_aligned((const void *)elements, alignof(T));
}

/* The type without const. */
template <class T> using stf_plain_ = decltype(stf_copy_of_(*(T *)nullptr));

/* A divisor is its value, a magic number and a shift. */
inline uint64_t stf_divide_(uint64_t n, const int64_t *by) {
    return (__umul64hi(n, (uint64_t)by[1]) + n) >> (unsigned)by[2];
}

inline unsigned stf_divide_(unsigned n, const int *by) {
    return (__umulhi(n, (unsigned)by[1]) + n) >> (unsigned)by[2];
}

/* See STFI_MAX_SMALL. */
constexpr int stf_small_ = (1 << 29) - 1;

/* A sweep is a function of a count and a point, which runs a batch of that many from there. */
template <int count> struct stf_count_ { static constexpr int value = count; };

template <class T> __forceinline__ int64_t stf_bound_of_(T bound) {
    static_assert((T)0.5 == 0, "STF_UPPER_BOUND takes an integer type");
    return bound > 0 && (int64_t)bound < 0 ? 0x7fffffffffffffff : (int64_t)bound;
}

/* How many values from `lower` lie below the bound, up to `most`. */
template <class Item>
__forceinline__ Item stf_count_below_(int64_t lower, int64_t bound, Item most) {
    const uint64_t count = bound > lower ? (uint64_t)bound - (uint64_t)lower : 0;
    return count < most ? (Item)count : most;
}

/* A box in the packed frame. The points of a batch lie `step` apart along the index `along`. If the
 * order `varies`, the frame may have another. If it `interleaves`, neighbouring warps' items go to
 * different blocks. */
template <class Index, int rank, bool small, int batch, int along, int step, bool varies,
          bool interleaves, int... order>
struct stf_box_ {
    typedef typename stf_either_type_<sizeof(Index) == 8, uint64_t, unsigned>::type Item;
    enum {
        ITEMS,
        PITCH,
        COLUMN_STEP,
        FIRST_COLUMN,
        ROW_STEP,
        FIRST_ROW,
        END,
        LOWER,
        SIDES = LOWER + rank,
        MATRIX = SIDES + 3 * (rank - 1)
    };

    /* A body's indices have 64 bits. Where the compiler knows the top ones, it works in 32. A batch
     * may start a little past the box. */
    static constexpr Item MASK = small ? stf_small_ : ~(Item)0;

    const Index *words;
    Item items = (Item)words[ITEMS];
    Index end = words[END];

    /* The points whose slowest index lies below the bound. */
    template <int index> __forceinline__ stf_box_ below(int64_t bound) const {
        Item inner = 1;
#pragma unroll
        for (int s = 0; s + 1 < rank; s++)
            inner *= (Item)words[SIDES + 3 * s];
        const Index lower = words[LOWER + index];
        if (index != along || batch == 1) {
            const Item count = stf_count_below_(lower, bound, rank == 1 ? items : items / inner);
            return {words, count * inner, end};
        }
        const Item count = stf_count_below_(lower, bound, (Item)(end - lower));
        return {words, (count + step * batch - 1) / (step * batch) * step * inner,
                (Index)(lower + count)};
    }

    __forceinline__ stf_point_<Index> locate(Item item) const {
        Item sides[rank];
#pragma unroll
        for (int s = 0; s + 1 < rank; s++) {
            const Item outer = stf_divide_(item, words + SIDES + 3 * s);
            sides[s] = item - outer * (Item)words[SIDES + 3 * s];
            item = outer;
        }
        sides[rank - 1] = item;

        Item places[rank] = {};
        constexpr int fastest[] = {order...};
        if (!varies || (rank > 2 && words[MATRIX + fastest[0] * rank] != 0)) {
            int s = 0;
            ((places[order] = sides[s++]), ...);
        } else {
#pragma unroll
            for (int n = 0; n < rank * rank; n++)
                places[n / rank] += sides[n % rank] * (Item)words[MATRIX + n];
        }
        places[along] = places[along] * batch - places[along] % step * (batch - 1);
        stf_point_<Index> point = {};
#pragma unroll
        for (int d = 0; d < rank; d++)
            point.index[d] = (Index)((places[d] + (Item)words[LOWER + d]) & MASK);
        return point;
    }

    /* A batch that passes the box's end goes point by point. */
    template <class Sweep> __forceinline__ void run(Item item, Sweep &sweep) const {
        stf_point_<Index> point = locate(item);
        if constexpr (batch == 1) {
            sweep(stf_count_<1>(), point);
        } else if (point.index[along] + step * (batch - 1) < end) {
            sweep(stf_count_<batch>(), point);
        } else {
#pragma unroll 1
            for (; point.index[along] < end; point.index[along] += step)
                sweep(stf_count_<1>(), point);
        }
    }

    template <class Sweep> __forceinline__ void stride(Sweep sweep) const {
        const Item first = interleaves
                               ? (threadIdx.x / 32 * gridDim.x + blockIdx.x) * 32 + threadIdx.x % 32
                               : (Item)blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
        for (Item item = first; item < items; item += (Item)gridDim.x * blockDim.x)
            run(item, sweep);
    }

    /* A wide box may have more items than a grid has threads. Blocks start in the order of their
     * numbers, so negative steps sweep a box backwards. */
    template <class Sweep> __forceinline__ void cover(Sweep sweep) const {
        if constexpr (sizeof(Index) == 8) {
            stride(sweep);
        } else {
            const Item column = blockIdx.x * words[COLUMN_STEP] + words[FIRST_COLUMN] + threadIdx.x;
            const Item row = blockIdx.y * words[ROW_STEP] + words[FIRST_ROW] + threadIdx.y;
            const Item item = rank > 1 ? row * words[PITCH] + column : column;
            if (item < items && (rank == 1 || column < (Item)words[PITCH]))
                run(item, sweep);
        }
    }

    /* The calling thread runs a box of one point. */
    template <class Sweep> __forceinline__ void run_alone(Sweep sweep) const {
        stf_point_<Index> point = {};
#pragma unroll
        for (int d = 0; d < rank; d++)
            point.index[d] = words[LOWER + d];
        sweep(stf_count_<1>(), point);
    }
};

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

/* For a whole block: copies a small datum, gaps and all. */
template <class T, class Indexing>
__forceinline__ void stf_stage_(void *copy, const void *datum, const Indexing &at) {
    typedef typename stf_word_<alignof(T)>::type Word;
    int count = 1;
#pragma unroll
    for (int d = 0; d < 4; d++)
        count = count == 0 || at.extent[d] == 0
                    ? 0
                    : count + (int)(at.extent[d] - 1) * (int)(int64_t)at.stride[d];
#pragma unroll 1
    for (int n = threadIdx.x; n < count * (int)(sizeof(T) / sizeof(Word)); n += blockDim.x)
        ((Word *)copy)[n] = ((const Word *)datum)[n];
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

/* True for one thread, once all others have got here. It sees what they wrote. */
inline bool stf_ends_last_(stf_counters_ *counters) {
    __syncthreads();
    return threadIdx.x == 0 &&
           (gridDim.x == 1 || stf_finishes_last_(&counters->finished, gridDim.x));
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
