/* What the host version of a loop from text can use besides the public headers. The library holds
 * this file as text, and gives it to the system's compiler as C or as C++. */
#include <stf/loop.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if STF_CPP_MATH_ && !defined(__cplusplus)
#include <tgmath.h>
#undef I
#undef complex
#define abs(x) _Generic((x), float : fabsf, double : fabs, int : abs, default : llabs)(+(x))
#endif

#undef linux
#undef unix

#define __device__
#define __host__
#define __forceinline__ inline

#ifdef __cplusplus
#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Static_assert static_assert
#define restrict __restrict__

/* Names that the device has. The loop's own hide them. */
namespace stf_math_ {

template <class A, class B> inline auto min(A a, B b) {
    return b < a || a != a ? b : a;
}
template <class A, class B> inline auto max(A a, B b) {
    return b > a || a != a ? b : a;
}

/* Without cpp_math, these hide the overloads that C++ adds to math.h. */
#if !STF_CPP_MATH_
/* clang-format off */
#define STF_C_MATH_(name, params, args) inline auto name params { return ::name args; }
#define STF_UNARY_(name) STF_C_MATH_(name, (double x), (x))
#define STF_BINARY_(name) STF_C_MATH_(name, (double x, double y), (x, y))
STF_MAP_(STF_UNARY_, (acos, asin, atan, cos, sin, tan, acosh, asinh, atanh, cosh, sinh, tanh, exp,
                      exp2, expm1, log, log10, log1p, log2, logb, ilogb))
STF_MAP_(STF_UNARY_, (cbrt, fabs, sqrt, erf, erfc, lgamma, tgamma, ceil, floor, nearbyint, rint,
                      lrint, llrint, round, lround, llround, trunc))
STF_MAP_(STF_BINARY_, (atan2, hypot, pow, fmod, remainder, copysign, nextafter, fdim, fmax, fmin))
STF_C_MATH_(fma, (double x, double y, double z), (x, y, z))
STF_C_MATH_(ldexp, (double x, int n), (x, n))
STF_C_MATH_(scalbn, (double x, int n), (x, n))
STF_C_MATH_(scalbln, (double x, long n), (x, n))
STF_C_MATH_(frexp, (double x, int *n), (x, n))
STF_C_MATH_(modf, (double x, double *whole), (x, whole))
STF_C_MATH_(remquo, (double x, double y, int *n), (x, y, n))
STF_C_MATH_(abs, (int x), (x))
/* clang-format on */
#endif

} // namespace stf_math_

#define STF_BEGIN_OWN_CODE_ namespace stf_math_::stf_own_code_ {
#define STF_END_OWN_CODE_ }
#define STF_EXPORT_ extern "C" STF_API
#else
#define STF_BEGIN_OWN_CODE_
#define STF_END_OWN_CODE_
#define STF_EXPORT_ STF_API
#endif
