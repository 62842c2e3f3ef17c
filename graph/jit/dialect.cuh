/* What makes C's text mean the same here as in its file: its keywords, the types and macros of its
 * headers, and the names that the translation of a loop's code writes. */

#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Noreturn
#define _Static_assert static_assert
#define __extension__
#define __null nullptr
#define register
#define restrict __restrict__

#define __printf_chk(flag, ...) printf(__VA_ARGS__)

/* What STF_AT has become in a file. The indices past the count are 0. */
#define stf_reach_(at, count, ...) STF_OFFSET##count##_((*at), __VA_ARGS__)
#define STF_OFFSET1_(at, i, ...) at.offset + (i)*at.stride[0]
#define STF_OFFSET2_(at, i, j, ...) STF_OFFSET1_(at, i, 0) + (j)*at.stride[1]
#define STF_OFFSET3_(at, i, j, k, ...) STF_OFFSET2_(at, i, j, 0) + (k)*at.stride[2]
#define STF_OFFSET4_(at, i, j, k, l) STF_OFFSET3_(at, i, j, k, 0) + (l)*at.stride[3]

#ifdef __CUDACC_RTC__
#define __builtin_offsetof(type, ...) ((size_t)__INTADDR__(&((type *)0)->__VA_ARGS__))
#endif

#define STF_LATE_ALIGNAS_(...) __attribute__((aligned(stf_alignment_<__VA_ARGS__>())))

/* The types of stdint.h, as glibc has them. */
#define STF_INTEGERS_                                                                              \
    typedef signed char int8_t, int_least8_t, int_fast8_t;                                         \
    typedef short int16_t, int_least16_t;                                                          \
    typedef int int32_t, int_least32_t;                                                            \
    typedef long int64_t, int_least64_t, int_fast16_t, int_fast32_t, int_fast64_t, intptr_t,       \
        intmax_t, ptrdiff_t;                                                                       \
    typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;                                    \
    typedef unsigned short uint16_t, uint_least16_t;                                               \
    typedef unsigned uint32_t, uint_least32_t;                                                     \
    typedef unsigned long uint64_t, uint_least64_t, uint_fast16_t, uint_fast32_t, uint_fast64_t,   \
        uintptr_t, uintmax_t;

namespace stf_ {

STF_INTEGERS_

template <bool first, class A, class B> struct stf_either_type_ { typedef A type; };
template <class A, class B> struct stf_either_type_<false, A, B> { typedef B type; };

template <class T> constexpr size_t stf_alignment_() {
    return alignof(T);
}
template <size_t alignment> constexpr size_t stf_alignment_() {
    return alignment;
}

/* These are only for their types. */
template <class T> T stf_copy_of_(T);
template <class T> auto stf_promote_(T x, int) -> decltype(+x);
template <class T> T stf_promote_(T x, long);
template <class T> auto stf_promoted_(T x) -> decltype(stf_promote_(x, 0));

/* A subscript of compact data. */

template <class T> constexpr T stf_int_(T index) {
    return index;
}
constexpr int stf_int_(int64_t index) {
    return (int)index;
}
constexpr int stf_int_(uint64_t index) {
    return (int)index;
}

/* A divisor that is likely to be small. */

template <class T> struct stf_divisor_ { T value; };
template <class T> constexpr stf_divisor_<T> stf_divisor_of_(T value) {
    return {value};
}

template <class T> constexpr bool stf_is_long_ = false;
template <> constexpr bool stf_is_long_<int64_t> = true;
template <class T> constexpr bool stf_is_double_ = false;
template <> constexpr bool stf_is_double_<double> = true;

/* The compiler sees that the difference is 0 wherever it can count enough sign bits. It would make
 * a plain comparison into a test of a range, which it cannot drop, so only ptxas may see that. */
inline bool stf_is_int_(int64_t x) {
    int64_t difference = x ^ (int)x;
#ifdef __CUDACC_RTC__
    asm("" : "+l"(difference));
#endif
    return difference == 0;
}

#define STF_DIVISION_(sign)                                                                        \
    template <class T, class Value> constexpr auto operator sign(T x, stf_divisor_<Value> by) {    \
        if constexpr (stf_is_long_<decltype(x sign by.value)>)                                     \
            if (!__builtin_is_constant_evaluated() && by.value == (by.value & 0x7fffffff) &&       \
                stf_is_int_(x))                                                                    \
                return (int64_t)((int)x sign(int) by.value);                                       \
        return x sign by.value;                                                                    \
    }
STF_DIVISION_(%)
STF_DIVISION_(/)

/* A divisor of a stencil that is the same at every point, whose reciprocal several quotients can
 * share. With a correctly rounded reciprocal, one correction gives the correctly rounded quotient
 * (Markstein's theorem), as long as nothing comes near overflow or underflow. */

struct stf_real_divisor_ {
    double value;
};

template <class T> constexpr T stf_real_divisor_of_(T value) {
    return value;
}
constexpr stf_real_divisor_ stf_real_divisor_of_(double value) {
    return {value};
}

/* Whether |x| lies within 2 to the power of +-limit. */
inline bool stf_is_moderate_(double x, unsigned limit) {
    uint64_t bits;
    ::memcpy(&bits, &x, sizeof bits);
    return ((unsigned)(bits >> 32) << 1) - ((1023 - limit) << 21) < 2 * limit << 21;
}

inline __noinline__ double stf_any_quotient_(double x, double by) {
    return x / by;
}

__forceinline__ double stf_quotient_(double x, double by) {
    const double reciprocal = 1 / by;
    const double estimate = x * reciprocal;
    const double quotient = ::fma(::fma(-by, estimate, x), reciprocal, estimate);
    if (stf_is_moderate_(by, 100) & stf_is_moderate_(quotient, 800))
        return quotient;
    return x == 0 && stf_is_moderate_(by, 100) ? estimate : stf_any_quotient_(x, by);
}

template <class T> constexpr auto operator/(T x, stf_real_divisor_ by) {
    if constexpr (stf_is_double_<decltype(x / by.value)>)
        if (!__builtin_is_constant_evaluated())
            return stf_quotient_((double)x, by.value);
    return x / by.value;
}

/* Plain char. */

typedef stf_either_type_<((char)-1 < 0), char, signed char>::type stf_signed_char_;
typedef stf_either_type_<((char)-1 < 0), unsigned char, char>::type stf_unsigned_char_;

template <class Char> constexpr Char stf_character_(char one) {
    return (Char)one;
}
template <class Char> constexpr int stf_character_(int several) {
    return several;
}

typedef stf_either_type_<((char)-1 < 0), unsigned char, signed char>::type stf_other_char_;

using ::printf;
template <class... T> int printf(const stf_other_char_ *format, T... values) {
    return ::printf((const char *)format, values...);
}

/* Enums. */

template <class T> constexpr bool stf_fits_(T value, int bytes, bool is_signed) {
    if (bytes == 8)
        return true;
    const long limit = 1L << (8 * bytes - is_signed);
    return value < 0 ? (long)value >= -limit : (unsigned long)value < (unsigned long)limit;
}

template <auto given> struct stf_enumerator_ {
    static constexpr
        typename stf_either_type_<stf_fits_(given, 4, true), int, decltype(given)>::type value =
            given;
};

/* The narrowest integer type, of at least so many bytes, that holds an enum's values. */
template <int bytes, auto... values> struct stf_integer_for_ {
    static constexpr bool is_signed = (... || (values < 0));
    template <int size, class Signed, class Unsigned, class Wider>
    using choice =
        typename stf_either_type_<size >= bytes && (... && stf_fits_(values, size, is_signed)),
                                  typename stf_either_type_<is_signed, Signed, Unsigned>::type,
                                  Wider>::type;
    typedef choice<1, int8_t, uint8_t,
                   choice<2, int16_t, uint16_t,
                          choice<4, int32_t, uint32_t, choice<8, int64_t, uint64_t, void>>>>
        type;
};

} // namespace stf_
