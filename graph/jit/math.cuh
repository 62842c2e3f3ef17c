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
#define __builtin_isnan(x) (::isnan((double)(x)))
#define __builtin_isinf(x) (::isinf((double)(x)))
#define __builtin_isinf_sign(x) stf_::stf_infinite_sign_(x)
#define __builtin_isfinite(x) (::isfinite((double)(x)))
#define __builtin_signbit(x) (::signbit((double)(x)))
#define __builtin_isgreater(x, y) ((x) > (y))
#define __builtin_isgreaterequal(x, y) ((x) >= (y))
#define __builtin_isless(x, y) ((x) < (y))
#define __builtin_islessequal(x, y) ((x) <= (y))
#define __builtin_isunordered(x, y) (__builtin_isnan(x) || __builtin_isnan(y))
#define __builtin_islessgreater(x, y) (::fabs((double)(x) - (y)) > 0)
#define __builtin_fpclassify(...) stf_::stf_classify_(__VA_ARGS__)
#define __builtin_isnormal(x) stf_::stf_classify_(0, 0, 1, 0, 0, x)

/* clang-format off */
#define STF_UNARY_(X) \
    X(acos) X(asin) X(atan) X(cos) X(sin) X(tan) X(acosh) X(asinh) X(atanh) X(cosh) X(sinh) \
    X(tanh) X(exp) X(exp2) X(expm1) X(log) X(log10) X(log1p) X(log2) X(logb) X(ilogb) X(cbrt) \
    X(fabs) X(sqrt) X(erf) X(erfc) X(lgamma) X(tgamma) X(ceil) X(floor) X(nearbyint) X(rint) \
    X(lrint) X(llrint) X(round) X(lround) X(llround) X(trunc)
#define STF_BINARY_(X) \
    X(atan2) X(hypot) X(pow) X(fmod) X(remainder) X(copysign) X(nextafter) X(fdim) X(fmax) X(fmin)
/* clang-format on */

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

/* A call is in float if all its arguments are, and otherwise in double. */
template <class... T> struct stf_real_ { typedef double type; };
template <> struct stf_real_<float> { typedef float type; };
template <> struct stf_real_<float, float> { typedef float type; };
template <> struct stf_real_<float, float, float> { typedef float type; };

#define STF_CPP_(name)                                                                             \
    template <class... T> auto name(T... x) {                                                      \
        return ::name((typename stf_real_<T...>::type)x...);                                       \
    }
#define STF_IN_STD_(name) using stf_cpp_::name;
STF_UNARY_(STF_CPP_)
STF_BINARY_(STF_CPP_)
STF_CPP_(fma)

/* The classes have glibc's numbers. */
template <class T> int fpclassify(T x) {
    return stf_classify_(0, 1, 4, 3, 2, (typename stf_real_<T>::type)x);
}
template <class T> bool isnormal(T x) {
    return fpclassify(x) == 4;
}

namespace std {
STF_UNARY_(STF_IN_STD_)
STF_BINARY_(STF_IN_STD_)
STF_IN_STD_(fma)
STF_IN_STD_(fpclassify)
STF_IN_STD_(isnormal)
using ::abs, ::frexp, ::isfinite, ::isinf, ::isnan, ::ldexp, ::modf, ::signbit, ::size_t;
} // namespace std

} // namespace stf_cpp_
} // namespace stf_
