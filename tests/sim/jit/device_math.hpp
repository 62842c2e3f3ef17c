/* CUDA's math functions and integer intrinsics, on the host's libm. */

#define SIM_MATH_(result, name, params, args)                                                      \
    extern "C" result(double) name params(double) noexcept;                                        \
    extern "C" result(float) name##f params(float) noexcept;                                       \
    inline result(float) name params(float) {                                                      \
        return name##f args;                                                                       \
    }

#define SIM_REAL_(T) T
#define SIM_VOID_(T) void
#define SIM_INT_(T) int
#define SIM_LONG_(T) long
#define SIM_LONG_LONG_(T) long long

#define SIM_X_(T) (T x)
#define SIM_XY_(T) (T x, T y)
#define SIM_XYZ_(T) (T x, T y, T z)
#define SIM_X_INT_(T) (T x, int y)
#define SIM_X_LONG_(T) (T x, long y)
#define SIM_INT_X_(T) (int x, T y)
#define SIM_X_OUT_OUT_(T) (T x, T * y, T * z)
#define SIM_X_INT_OUT_(T) (T x, int *y)
#define SIM_X_OUT_(T) (T x, T * y)
#define SIM_XY_INT_OUT_(T) (T x, T y, int *z)

#define SIM_UNARY_(name) SIM_MATH_(SIM_REAL_, name, SIM_X_, (x))
#define SIM_BINARY_(name) SIM_MATH_(SIM_REAL_, name, SIM_XY_, (x, y))

/* clang-format off */
SIM_UNARY_(acos) SIM_UNARY_(asin) SIM_UNARY_(atan) SIM_UNARY_(cos) SIM_UNARY_(sin) SIM_UNARY_(tan)
SIM_UNARY_(acosh) SIM_UNARY_(asinh) SIM_UNARY_(atanh) SIM_UNARY_(cosh) SIM_UNARY_(sinh)
SIM_UNARY_(tanh) SIM_UNARY_(exp) SIM_UNARY_(exp2) SIM_UNARY_(expm1) SIM_UNARY_(log)
SIM_UNARY_(log10) SIM_UNARY_(log1p) SIM_UNARY_(log2) SIM_UNARY_(logb) SIM_UNARY_(cbrt)
SIM_UNARY_(fabs) SIM_UNARY_(sqrt) SIM_UNARY_(erf) SIM_UNARY_(erfc) SIM_UNARY_(lgamma)
SIM_UNARY_(tgamma) SIM_UNARY_(ceil) SIM_UNARY_(floor) SIM_UNARY_(nearbyint) SIM_UNARY_(rint)
SIM_UNARY_(round) SIM_UNARY_(trunc) SIM_UNARY_(j0) SIM_UNARY_(j1) SIM_UNARY_(y0) SIM_UNARY_(y1)
SIM_UNARY_(exp10)

SIM_BINARY_(atan2) SIM_BINARY_(hypot) SIM_BINARY_(pow) SIM_BINARY_(fmod) SIM_BINARY_(remainder)
SIM_BINARY_(copysign) SIM_BINARY_(nextafter) SIM_BINARY_(fdim) SIM_BINARY_(fmax) SIM_BINARY_(fmin)

SIM_MATH_(SIM_INT_, ilogb, SIM_X_, (x))
SIM_MATH_(SIM_LONG_, lrint, SIM_X_, (x))
SIM_MATH_(SIM_LONG_, lround, SIM_X_, (x))
SIM_MATH_(SIM_LONG_LONG_, llrint, SIM_X_, (x))
SIM_MATH_(SIM_LONG_LONG_, llround, SIM_X_, (x))
SIM_MATH_(SIM_REAL_, fma, SIM_XYZ_, (x, y, z))
SIM_MATH_(SIM_REAL_, ldexp, SIM_X_INT_, (x, y))
SIM_MATH_(SIM_REAL_, scalbn, SIM_X_INT_, (x, y))
SIM_MATH_(SIM_REAL_, scalbln, SIM_X_LONG_, (x, y))
SIM_MATH_(SIM_REAL_, jn, SIM_INT_X_, (x, y))
SIM_MATH_(SIM_REAL_, yn, SIM_INT_X_, (x, y))
SIM_MATH_(SIM_VOID_, sincos, SIM_X_OUT_OUT_, (x, y, z))
SIM_MATH_(SIM_REAL_, frexp, SIM_X_INT_OUT_, (x, y))
SIM_MATH_(SIM_REAL_, modf, SIM_X_OUT_, (x, y))
SIM_MATH_(SIM_REAL_, remquo, SIM_XY_INT_OUT_, (x, y, z))
    /* clang-format on */

    template <class T>
    bool isnan(T x) {
    return __builtin_isnan(x);
}
template <class T> bool isinf(T x) {
    return __builtin_isinf(x);
}
template <class T> bool isfinite(T x) {
    return __builtin_isfinite(x);
}
template <class T> bool signbit(T x) {
    return __builtin_signbit(x);
}
template <class T> T abs(T x) {
    return x <= 0 ? 0 - x : x;
}
template <class T> T sinpi(T x) {
    return (T)sin(x * 3.14159265358979323846);
}
template <class T> T cospi(T x) {
    return (T)cos(x * 3.14159265358979323846);
}
template <class T> T rsqrt(T x) {
    return 1 / sqrt(x);
}
extern "C" double nan(const char *) noexcept;
extern "C" float nanf(const char *) noexcept;
extern "C" long labs(long) noexcept;
extern "C" long long llabs(long long) noexcept;

template <class A, class B> auto min(A a, B b) {
    return b < a || a != a ? b : a;
}
template <class A, class B> auto max(A a, B b) {
    return b > a || a != a ? b : a;
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return (unsigned)((unsigned long)a * b >> 32);
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned long long)((unsigned __int128)a * b >> 64);
}
inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}
inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}
inline int __clz(int bits) {
    return bits == 0 ? 32 : __builtin_clz(bits);
}
