/* What a kernel includes if it has reductions into bins that its bodies choose.
 *
 * An `Op` has the type T, identity(), combine(a, b), and the name of a native operation. */
#ifndef STF_BINS_
#define STF_BINS_

namespace stf_ {

enum stf_native_ {
    stf_not_native_,
    stf_native_add_,
    stf_native_min_,
    stf_native_max_,
    stf_native_and_,
    stf_native_or_
};

/* The type that CUDA's atomics take in place of T, or void. */
template <class T> struct stf_atomic_of_ { typedef void type; };
template <> struct stf_atomic_of_<int> { typedef int type; };
template <> struct stf_atomic_of_<unsigned> { typedef unsigned type; };
template <> struct stf_atomic_of_<long> { typedef long long type; };
template <> struct stf_atomic_of_<long long> { typedef long long type; };
template <> struct stf_atomic_of_<unsigned long> { typedef unsigned long long type; };
template <> struct stf_atomic_of_<unsigned long long> { typedef unsigned long long type; };

template <class T> __forceinline__ uint64_t stf_bits_in_(const T &value) {
    typename stf_word_<sizeof(T)>::type bits;
    stf_copy_(bits, value);
    return bits;
}

/* An element of under four bytes is swapped with the word around it. */
template <class Op, class T>
__forceinline__ void stf_combine_by_swapping_(T *target, const T term) {
    typedef typename stf_either_type_<sizeof(T) == 8, unsigned long long, unsigned>::type Word;
    typedef typename stf_word_<sizeof(T)>::type Bits;
    const unsigned skipped = sizeof(T) < sizeof(Word) ? (size_t)target % sizeof(Word) : 0;
    Word *const word = (Word *)((unsigned char *)target - skipped);
    for (Word old = *(volatile Word *)word;;) {
        const Bits before = (Bits)(old >> 8 * skipped);
        const T result = Op::combine(stf_as_<T>(before), term);
        const Word change = (Word)(before ^ stf_bits_in_(result)) << 8 * skipped;
        const Word seen = change == 0 ? old : atomicCAS(word, old, old ^ change);
        if (seen == old)
            return;
        old = seen;
    }
}

template <class Op, class T> __forceinline__ void stf_combine_atomically_(T *target, const T term) {
    typedef typename stf_atomic_of_<T>::type Integer;
    typedef typename stf_either_type_<sizeof(T) == 8, unsigned long long, unsigned>::type Word;
    constexpr stf_native_ native = stf_is_same_<Integer, void> ? stf_not_native_ : Op::native;
    constexpr bool is_real =
        stf_is_same_<T, float> || (stf_is_same_<T, double> && __CUDA_ARCH__ >= 600);
    if constexpr (is_real && Op::native == stf_native_add_)
        atomicAdd(target, term);
    else if constexpr (native == stf_native_add_)
        atomicAdd((Word *)target, (Word)term);
    else if constexpr (native == stf_native_min_)
        atomicMin((Integer *)target, (Integer)term);
    else if constexpr (native == stf_native_max_)
        atomicMax((Integer *)target, (Integer)term);
    else if constexpr (native == stf_native_and_)
        atomicAnd((Word *)target, (Word)term);
    else if constexpr (native == stf_native_or_)
        atomicOr((Word *)target, (Word)term);
    else
        stf_combine_by_swapping_<Op>(target, term);
}

/* What a body has in place of a pointer. It keeps one bin's terms, and passes them on when the body
 * asks for another. With `copies`, the target is a block's own bins, and those of the thread's lane
 * lie that far apart. */
template <class Op, class Index> struct stf_bins_ {
    typedef typename Op::T T;

    T *target;
    unsigned copies;
    Index bin = -1;
    T terms = Op::identity();

    /* Bins that lie a power of two apart, as one column of a matrix does, get different banks. */
    static __forceinline__ unsigned scatter(unsigned bin) { return bin ^ bin >> 4 ^ bin >> 8; }

    __forceinline__ void pass_on() {
        if (bin >= 0)
            stf_combine_atomically_<Op>(copies != 0 ? target + scatter(bin) * copies : target + bin,
                                        terms);
    }

    template <class Subscript> __forceinline__ T &operator[](Subscript subscript) {
        if ((Index)subscript != bin) {
            pass_on();
            bin = (Index)subscript;
            terms = Op::identity();
            __builtin_assume(bin >= 0);
        }
        return terms;
    }
};

/* A block's own bins: 2 to the power of `size_class`, with the copies of each side by side. */
template <class Op, int size_class, unsigned copies> struct stf_block_bins_ {
    typedef typename Op::T T;
    static constexpr unsigned count = 1U << size_class;

    alignas(8) unsigned char bytes[(sizeof(T) * count * copies + 7) / 8 * 8];

    /* A barrier must follow. */
    template <class Index> __forceinline__ stf_bins_<Op, Index> begin() {
#pragma unroll 4
        for (unsigned n = threadIdx.x; n < count * copies; n += blockDim.x)
            ((T *)bytes)[n] = Op::identity();
        return {(T *)bytes + threadIdx.x % copies, copies};
    }

    /* After a barrier. A bin past the datum's end, or in a gap, has had no terms. */
    __forceinline__ void end(T *results) const {
        const T none = Op::identity();
#pragma unroll 1
        for (unsigned bin = threadIdx.x; bin < count; bin += blockDim.x) {
            const T *const own = (const T *)bytes + stf_bins_<Op, int>::scatter(bin) * copies;
            T total = none;
            bool has_terms = false;
#pragma unroll(copies < 4 ? copies : 4)
            for (unsigned n = 0; n < copies; n++) {
                const T terms = own[(n + threadIdx.x) % copies];
                has_terms |= stf_bits_in_(terms) != stf_bits_in_(none);
                total = Op::combine(total, terms);
            }
            if (has_terms)
                stf_combine_atomically_<Op>(results + bin, total);
        }
    }
};

template <class Indexing> __forceinline__ uint64_t stf_element_count_(const Indexing &at) {
    return (uint64_t)at.extent[0] * at.extent[1] * at.extent[2] * at.extent[3];
}

/* Sets a datum's elements in a chunk of stf_prepare_ to the identity. */
template <class Op, class Index, class Indexing>
__forceinline__ void stf_start_bins_(typename Op::T *results, const Indexing &at, uint64_t first,
                                     uint64_t end) {
    typedef typename stf_either_type_<sizeof(Index) == 8, uint64_t, unsigned>::type Count;
    const uint64_t count = stf_element_count_(at);
#pragma unroll 1
    for (uint64_t n = first + threadIdx.x; n < (end < count ? end : count); n += blockDim.x) {
        Count rest = (Count)n, offset = 0;
#pragma unroll
        for (int d = 0; d < 4; d++) {
            const Count outer =
                d == 3 || rest < (Count)at.extent[d] ? 0 : rest / (Count)at.extent[d];
            offset += (rest - outer * (Count)at.extent[d]) * (Count)(int64_t)at.stride[d];
            rest = outer;
        }
        results[offset] = Op::identity();
    }
}

} // namespace stf_

#endif
