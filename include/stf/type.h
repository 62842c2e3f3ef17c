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
    STF_TYPE_COMPLEX = 14 /* stf_complex */
} stf_type;

STF_END_C_

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define STF_EACH_TYPE_(f) \
    f(bool, BOOL) f(signed char, INT8) f(unsigned char, UINT8) f(short, INT16) \
    f(unsigned short, UINT16) f(int, INT32) f(unsigned, UINT32) f(long, INT64) \
    f(unsigned long, UINT64) f(long long, INT64) f(unsigned long long, UINT64) \
    f(struct stf_half, HALF) f(struct stf_bfloat16, BFLOAT16) f(float, FLOAT) f(double, DOUBLE) \
    f(struct stf_complex, COMPLEX)

/* STF_TYPE_OF(float) is the constant STF_TYPE_FLOAT. It sees through typedefs. For plain char, a
 * pointer or a struct of yours it is STF_UNTYPED. */
#ifndef __cplusplus
#define STF_ASSOCIATE_(type, name) type const volatile *: STF_TYPE_##name,
#define STF_TYPE_OF(type) \
    (__extension__ _Generic((__typeof__(type) const volatile *)0, \
                            STF_EACH_TYPE_(STF_ASSOCIATE_) default: STF_UNTYPED))
#else
#define STF_ASSOCIATE_(type, name) \
    template <> struct type_of<type const volatile> { \
        static constexpr stf_type value = STF_TYPE_##name; \
    };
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
