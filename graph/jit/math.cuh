/* Math as the recording language has it. A loop is compiled inside stf_c_ or stf_cpp_, whose names
 * hide CUDA's overloads: those make abs(2.5) and sqrt(2.0F) differ from C's, and refuse mixed
 * arguments. */

/* What the macros of math.h expand to under gcc and clang. */
#define __builtin_inff() (stf_::stf_infinity_)
#define __builtin_inf() ((double)stf_::stf_infinity_)
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_huge_val() __builtin_inf()
#define __builtin_nanf(text) (stf_::stf_nan_)
#define __builtin_nan(text) ((double)stf_::stf_nan_)
#define __builtin_isnan(x) ((int)::isnan((double)(x)))
#define __builtin_isinf(x) ((int)::isinf((double)(x)))
#define __builtin_isinf_sign(x) stf_::stf_infinite_sign_(x)
#define __builtin_isfinite(x) ((int)::isfinite((double)(x)))
#define __builtin_signbit(x) ((int)::signbit((double)(x)))
#define __builtin_isgreater(x, y) ((int)((x) > (y)))
#define __builtin_isgreaterequal(x, y) ((int)((x) >= (y)))
#define __builtin_isless(x, y) ((int)((x) < (y)))
#define __builtin_islessequal(x, y) ((int)((x) <= (y)))
#define __builtin_isunordered(x, y) ((int)stf_::isunordered(x, y))
#define __builtin_islessgreater(x, y) ((int)stf_::islessgreater(x, y))
#define __builtin_fpclassify(...) stf_::stf_classify_(__VA_ARGS__)
#define __builtin_isnormal(x) stf_::stf_classify_(0, 0, 1, 0, 0, x)
#define __fpclassify(x) stf_::fpclassify(x)
#define __fpclassifyf __fpclassify
#define __fpclassifyl __fpclassify

/* clang-format off */
#define STF_UNARY_(X) \
    X(acos) X(asin) X(atan) X(cos) X(sin) X(tan) X(acosh) X(asinh) X(atanh) X(cosh) X(sinh) \
    X(tanh) X(exp) X(exp2) X(expm1) X(log) X(log10) X(log1p) X(log2) X(logb) X(ilogb) X(cbrt) \
    X(fabs) X(sqrt) X(erf) X(erfc) X(lgamma) X(tgamma) X(ceil) X(floor) X(nearbyint) X(rint) \
    X(lrint) X(llrint) X(round) X(lround) X(llround) X(trunc)
#define STF_BINARY_(X) \
    X(atan2) X(hypot) X(pow) X(fmod) X(remainder) X(copysign) X(nextafter) X(fdim) X(fmax) X(fmin)
#define STF_BEYOND_ISO_(X) X(j0) X(j1) X(y0) X(y1) X(exp10)
#define STF_NEW_IN_C23_(X) X(sinpi) X(cospi) X(rsqrt)
#define STF_COMPARISONS_(X) \
    X(isgreater) X(isgreaterequal) X(isless) X(islessequal) X(islessgreater) X(isunordered)
/* clang-format on */

/* Hides a function that the file's math.h has not declared: there, a call of it returns rubbish. */
#define STF_UNDECLARED_(name, macro)                                                               \
    template <class... T> double name(T...) {                                                      \
        static_assert(sizeof...(T) > 99,                                                           \
                      #name " is not in the math.h of the loop's file; define " #macro             \
                            " before its first include");                                          \
        return 0;                                                                                  \
    }

/* For a file that nvcc has not compiled, where these functions have no overloads. */
#define STF_FROM_C_(name) using stf_c_::name;
#define STF_FILE_MATH_                                                                             \
    STF_BEYOND_ISO_(STF_FROM_C_)                                                                   \
    STF_FROM_C_(jn) STF_FROM_C_(yn) STF_FROM_C_(sincos) STF_NEW_IN_C23_(STF_C_UNARY_)

namespace stf_ {

constexpr float stf_infinity_ = __builtin_bit_cast(float, 0x7f800000U);
constexpr float stf_nan_ = __builtin_bit_cast(float, 0x7fc00000U);

inline int stf_infinite_sign_(double x) {
    return ::isinf(x) ? (x < 0 ? -1 : 1) : 0;
}

template <class T> int stf_classify_(int nan, int infinite, int normal, int tiny, int zero, T x) {
    if (!::isfinite(x))
        return ::isnan(x) ? nan : infinite;
    if (x == 0)
        return zero;
    return ::fabs(x) < (sizeof(T) == sizeof(float) ? 0x1p-126 : 0x1p-1022) ? tiny : normal;
}

typedef float float_t;
typedef double double_t;

/* A call is in float if all its arguments are, and otherwise in double. */
template <class... T> struct stf_real_ { typedef double type; };
template <> struct stf_real_<float> { typedef float type; };
template <> struct stf_real_<float, float> { typedef float type; };
template <> struct stf_real_<float, float, float> { typedef float type; };

/* The classes have glibc's numbers. */
template <class T> int fpclassify(T x) {
    return stf_classify_(0, 1, 4, 3, 2, (typename stf_real_<T>::type)x);
}
template <class T> bool isnormal(T x) {
    return fpclassify(x) == 4;
}

#define STF_COMPARISON_(name, holds)                                                               \
    template <class X, class Y> bool name(X x, Y y) {                                              \
        return holds;                                                                              \
    }
STF_COMPARISON_(isgreater, x > y)
STF_COMPARISON_(isgreaterequal, x >= y)
STF_COMPARISON_(isless, x < y)
STF_COMPARISON_(islessequal, x <= y)
STF_COMPARISON_(islessgreater, x < y || y < x)
STF_COMPARISON_(isunordered, x != x || y != y)

namespace stf_c_ {

#define STF_C_UNARY_(name)                                                                         \
    inline auto name(double x) {                                                                   \
        return ::name(x);                                                                          \
    }
#define STF_C_BINARY_(name)                                                                        \
    inline double name(double x, double y) {                                                       \
        return ::name(x, y);                                                                       \
    }
STF_UNARY_(STF_C_UNARY_)
STF_BEYOND_ISO_(STF_C_UNARY_)
STF_BINARY_(STF_C_BINARY_)

inline double fma(double x, double y, double z) {
    return ::fma(x, y, z);
}
inline double ldexp(double x, int exponent) {
    return ::ldexp(x, exponent);
}
inline double scalbn(double x, int exponent) {
    return ::scalbn(x, exponent);
}
inline double scalbln(double x, long exponent) {
    return ::scalbln(x, exponent);
}
inline double jn(int order, double x) {
    return ::jn(order, x);
}
inline double yn(int order, double x) {
    return ::yn(order, x);
}
inline void sincos(double x, double *sine, double *cosine) {
    ::sincos(x, sine, cosine);
}
inline void sincos(float x, float *sine, float *cosine) {
    ::sincosf(x, sine, cosine);
}
inline double frexp(double x, int *exponent) {
    return ::frexp(x, exponent);
}
inline double modf(double x, double *whole) {
    return ::modf(x, whole);
}
inline double remquo(double x, double y, int *quotient) {
    return ::remquo(x, y, quotient);
}
inline int abs(int x) {
    return ::abs(x);
}

} // namespace stf_c_

namespace stf_cpp_ {

#define STF_CPP_(name)                                                                             \
    template <class... T> auto name(T... x) {                                                      \
        return ::name((typename stf_real_<T...>::type)x...);                                       \
    }
#define STF_CPP_SCALING_(name, Second)                                                             \
    template <class T> auto name(T x, Second second) {                                             \
        return ::name((typename stf_real_<T>::type)x, second);                                     \
    }
#define STF_CLASSES_(X) X(isfinite) X(isinf) X(isnan) X(signbit)
#define STF_CPP_CLASS_(name)                                                                       \
    template <class T> bool name(T x) {                                                            \
        return ::name((typename stf_real_<T>::type)x);                                             \
    }
STF_UNARY_(STF_CPP_)
STF_BINARY_(STF_CPP_)
STF_CPP_(fma)
STF_CLASSES_(STF_CPP_CLASS_)
STF_CPP_SCALING_(ldexp, int)
STF_CPP_SCALING_(scalbn, int)
STF_CPP_SCALING_(scalbln, long)
STF_CPP_SCALING_(frexp, int *)

template <class T, class Real> Real modf(T x, Real *whole) {
    return ::modf((Real)x, whole);
}
template <class X, class Y> auto remquo(X x, Y y, int *quotient) {
    typedef typename stf_real_<X, Y>::type real;
    return ::remquo((real)x, (real)y, quotient);
}

namespace std {
#define STF_IN_STD_(name) using stf_cpp_::name;
#define STF_BOTH_IN_STD_(name) using stf_cpp_::name, ::name##f;
#define STF_COMMON_IN_STD_(name) using stf_::name;
STF_UNARY_(STF_BOTH_IN_STD_)
STF_BINARY_(STF_BOTH_IN_STD_)
STF_CLASSES_(STF_IN_STD_)
STF_COMPARISONS_(STF_COMMON_IN_STD_)
STF_INTEGERS_
using ::abs, ::labs, ::llabs, ::memcpy, ::memset, ::nan, ::nanf, ::size_t;
using stf_::double_t, stf_::float_t, stf_::fpclassify, stf_::isnormal, stf_::printf;
using stf_cpp_::fma, stf_cpp_::frexp, stf_cpp_::ldexp, stf_cpp_::modf, stf_cpp_::remquo,
    stf_cpp_::scalbln, stf_cpp_::scalbn;
} // namespace std

} // namespace stf_cpp_
} // namespace stf_
