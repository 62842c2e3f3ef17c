/* The functions of stf/body.h that the device has in a form of its own. */
#ifndef STF_BODY_FUNCTIONS_
#define STF_BODY_FUNCTIONS_

namespace stf_ {

inline stf_half stf_half_of(float real) {
#ifdef __CUDACC_RTC__
    stf_half small;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(small.bits) : "f"(real));
    return small;
#else
    return stf_half_by_bits_(real);
#endif
}

inline float stf_half_to_float(stf_half small) {
#ifdef __CUDACC_RTC__
    float real;
    asm("cvt.f32.f16 %0, %1;" : "=f"(real) : "h"(small.bits));
    return real;
#else
    return stf_float_by_bits_(small);
#endif
}

inline double stf_rsqrt(double x) {
    return ::rsqrt(x);
}

inline float stf_rsqrtf(float x) {
    return ::rsqrt(x);
}

/* Atomics. */

template <class T>
using stf_atomic_word_ =
    typename stf_either_type_<sizeof(T) == 8, unsigned long long, unsigned>::type;

template <class T>
using stf_atomic_integer_ = typename stf_either_type_<
    ((T)-1 > 0), stf_atomic_word_<T>,
    typename stf_either_type_<sizeof(T) == 8, long long, int>::type>::type;

/* An atomic instruction on a thread's local memory is a fault, and no other thread can reach that
 * memory. The compiler drops the test wherever it knows what the pointer points into. */
#define STF_ATOMIC_(name, type, Native, native, result)                                            \
    __forceinline__ type stf_atomic_##name(type *target, type term) {                              \
        if (!__isLocal(target))                                                                    \
            return __builtin_bit_cast(type,                                                        \
                                      native((Native *)target, __builtin_bit_cast(Native, term))); \
        const type old = *target;                                                                  \
        *target = result;                                                                          \
        return old;                                                                                \
    }

/* CUDA has no such instruction for floating point. */
template <bool greater, class T> T stf_atomic_extreme_(T *target, T term) {
    typedef stf_atomic_word_<T> Word;
    Word old = *(volatile Word *)target;
    while (greater ? term > __builtin_bit_cast(T, old) : term < __builtin_bit_cast(T, old)) {
        const Word expected = old;
        old = atomicCAS((Word *)target, expected, __builtin_bit_cast(Word, term));
        if (old == expected)
            break;
    }
    return __builtin_bit_cast(T, old);
}

#define STF_ATOMIC_ANY_(suffix, type, Ordered, least, most)                                        \
    STF_ATOMIC_(min_##suffix, type, Ordered, least, term < old ? term : old)                       \
    STF_ATOMIC_(max_##suffix, type, Ordered, most, term > old ? term : old)                        \
    STF_ATOMIC_(exchange_##suffix, type, stf_atomic_word_<type>, atomicExch, term)
#define STF_ATOMIC_INTEGER_(suffix, type)                                                          \
    STF_ATOMIC_ANY_(suffix, type, stf_atomic_integer_<type>, atomicMin, atomicMax)                 \
    STF_ATOMIC_(add_##suffix, type, stf_atomic_word_<type>, atomicAdd,                             \
                (type)((stf_atomic_word_<type>)old + term))                                        \
    STF_ATOMIC_(and_##suffix, type, stf_atomic_word_<type>, atomicAnd, (old & term))               \
    STF_ATOMIC_(or_##suffix, type, stf_atomic_word_<type>, atomicOr, old | term)                   \
    STF_ATOMIC_(xor_##suffix, type, stf_atomic_word_<type>, atomicXor, old ^ term)                 \
    __forceinline__ type stf_atomic_cas_##suffix(type *target, type expected, type desired) {      \
        typedef stf_atomic_word_<type> Word;                                                       \
        if (!__isLocal(target))                                                                    \
            return (type)atomicCAS((Word *)target, (Word)expected, (Word)desired);                 \
        const type old = *target;                                                                  \
        *target = old == expected ? desired : old;                                                 \
        return old;                                                                                \
    }
STF_ATOMIC_INTEGER_(i32, int32_t)
STF_ATOMIC_INTEGER_(u32, uint32_t)
STF_ATOMIC_INTEGER_(i64, int64_t)
STF_ATOMIC_INTEGER_(u64, uint64_t)
STF_ATOMIC_ANY_(f32, float, float, stf_atomic_extreme_<false>, stf_atomic_extreme_<true>)
STF_ATOMIC_ANY_(f64, double, double, stf_atomic_extreme_<false>, stf_atomic_extreme_<true>)
STF_ATOMIC_(add_f32, float, float, atomicAdd, old + term)
#if __CUDA_ARCH__ >= 600
STF_ATOMIC_(add_f64, double, double, atomicAdd, old + term)
#endif

/* A launch's reductions over a warp or a block, which may end in part of a warp. */

enum { stf_warp_size_ = 32 };
enum stf_operation_ { stf_sum_, stf_min_, stf_max_ };

template <stf_operation_ operation, class T> struct stf_one_sum_ {
    T value;
    void stf_start_() {} /* only blocks of whole warps need an identity */
    void stf_fold_(const stf_one_sum_ &other) {
        value = operation == stf_sum_   ? stf_add_(value, other.value)
                : operation == stf_min_ ? stf_lesser_(value, other.value)
                                        : stf_greater_(value, other.value);
    }
};

template <stf_operation_ operation, bool of_block> struct stf_team_fold_ {
    template <class Term> __forceinline__ auto operator*(Term term) const {
        stf_one_sum_<operation, decltype(+term)> own = {+term};
        if constexpr (of_block) {
            stf_fold_block_<false>(own);
            return stf_from_first_thread_(own.value);
        } else {
            const unsigned lanes = ::min(32U, blockDim.x - threadIdx.x / 32 * 32);
            stf_fold_warp_<false>(own, lanes);
            return __shfl_sync(~0U >> (32 - lanes), own.value, 0);
        }
    }
};

#define stf_warp_sum_ stf_team_fold_<stf_sum_, false>()
#define stf_warp_min_ stf_team_fold_<stf_min_, false>()
#define stf_warp_max_ stf_team_fold_<stf_max_, false>()
#define stf_block_sum_ stf_team_fold_<stf_sum_, true>()
#define stf_block_min_ stf_team_fold_<stf_min_, true>()
#define stf_block_max_ stf_team_fold_<stf_max_, true>()

} // namespace stf_

#endif
