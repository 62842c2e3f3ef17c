/* Element types. A datum may have one (see stf_data_set_type), and stf then checks what loops,
 * fills and copies take its elements for. */
#ifndef STF_TYPE_H
#define STF_TYPE_H

#include <stf/api.h>

struct stf_half; /* see stf/body.h */
struct stf_bfloat16;
struct stf_complex;

STF_BEGIN_C_

typedef enum STF_WIDE_ stf_type {
    STF_UNTYPED = 0,
    STF_TYPE_BOOL = 1,
    STF_TYPE_INT8 = 2,
    STF_TYPE_UINT8 = 3,
    STF_TYPE_INT16 = 4,
    STF_TYPE_UINT16 = 5,
    STF_TYPE_INT32 = 6,
    STF_TYPE_UINT32 = 7,
    STF_TYPE_INT64 = 8,
    STF_TYPE_UINT64 = 9,
    STF_TYPE_HALF = 10,
    STF_TYPE_BFLOAT16 = 11,
    STF_TYPE_FLOAT = 12,
    STF_TYPE_DOUBLE = 13,
    STF_TYPE_DOUBLE_COMPLEX = 14 /* stf_complex */
} stf_type;

STF_END_C_

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define STF_EACH_TYPE_(f) \
    f(bool, a, 1) f(signed char, b, 2) f(unsigned char, c, 3) f(short, d, 4) f(unsigned short, e, 5) \
    f(int, g, 6) f(unsigned, h, 7) f(long, i, 8) f(unsigned long, j, 9) f(long long, k, 8) \
    f(unsigned long long, l, 9) f(struct stf_half, m, 10) f(struct stf_bfloat16, n, 11) \
    f(float, o, 12) f(double, p, 13) f(struct stf_complex, q, 14)

/* STF_TYPE_OF(float) is the constant STF_TYPE_FLOAT. It sees through typedefs. For plain char, a
 * pointer or a struct of yours it is STF_UNTYPED. */
#ifndef __cplusplus
/* The names are short, as a caller's macro may make a string of many stf_values. */
#define STF_ABBREVIATE_(type, letter, code) typedef type const volatile *stf_T##letter##_;
STF_EACH_TYPE_(STF_ABBREVIATE_)
#define STF_ASSOCIATE_(type, letter, code) stf_T##letter##_:code,
#define STF_TYPE_OF(type) \
    ((stf_type)__extension__ _Generic((__typeof__(type)const volatile*)0,STF_EACH_TYPE_(STF_ASSOCIATE_)default:0))
#else
#define STF_ASSOCIATE_(type, letter, code) \
    template <> struct type_of<type const volatile> { static constexpr auto value = stf_type(code); };
extern "C++" {
namespace stf_detail {
template <class T> struct type_of { static constexpr stf_type value = STF_UNTYPED; };
STF_EACH_TYPE_(STF_ASSOCIATE_)
template <class T> constexpr stf_type type_code = type_of<T const volatile>::value;
} // namespace stf_detail
}
#define STF_TYPE_OF(type) (stf_detail::type_code<type>)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
