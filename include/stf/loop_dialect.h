/* A loop's dialect: the language, compiler flags and pragmas that affect what its text means.
 * Private.
 *
 * The macros of stf/loop.h encode the dialect in one word, which is reserved[0] of an
 * stf_loop_source or an stf_definitions. If that word is zero, the text is compiled as it is. */
#ifndef STF_LOOP_DIALECT_H
#define STF_LOOP_DIALECT_H

#include <stf/api.h>

#include <math.h>

/* The word's top byte is this tag. Its lowest byte is the #pragma pack that applies to the text.
 * The next byte is the packing that the file starts with. In both, 0 means no packing. */
#define STF_DIALECT_TAG_ (UINT64_C(0x5d) << 56)

#define STF_IN_FILE_ (UINT64_C(1) << 16) /* the file's compiler has seen the text */
#define STF_IN_C_ (UINT64_C(1) << 17)
#define STF_IN_CUDA_ (UINT64_C(1) << 18)
#define STF_UNSIGNED_CHAR_ (UINT64_C(1) << 19)
#define STF_SHORT_ENUMS_ (UINT64_C(1) << 20)
#define STF_SHORT_WCHAR_ (UINT64_C(1) << 21)
#define STF_FLOAT_CONSTANTS_ (UINT64_C(1) << 22)
#define STF_UNSIGNED_BITS_ (UINT64_C(1) << 23)
#define STF_MS_BITS_ (UINT64_C(1) << 24)
#define STF_NO_BESSEL_ (UINT64_C(1) << 25) /* math.h has not declared these functions */
#define STF_NO_FLOAT_BESSEL_ (UINT64_C(1) << 26)
#define STF_NO_EXP10_ (UINT64_C(1) << 27)
#define STF_NO_SINCOS_ (UINT64_C(1) << 28)

/* clang-format off */

#if defined(__CUDACC__)
#define STF_LANGUAGE_ STF_IN_CUDA_
#elif defined(__cplusplus)
#define STF_LANGUAGE_ UINT64_C(0)
#else
#define STF_LANGUAGE_ STF_IN_C_
#endif

#ifdef __CHAR_UNSIGNED__
#define STF_CHAR_SIGN_ STF_UNSIGNED_CHAR_
#else
#define STF_CHAR_SIGN_ UINT64_C(0)
#endif

/* A compiler knows the types of its built-in functions without a prototype. */
#if defined(__GLIBC__) && defined(__has_builtin)
#if !defined(__USE_MISC) && !defined(__USE_XOPEN) && !__has_builtin(j0)
#define STF_LACKS_BESSEL_ STF_NO_BESSEL_
#endif
#if !defined(__USE_MISC) && !__has_builtin(j0f)
#define STF_LACKS_FLOAT_BESSEL_ STF_NO_FLOAT_BESSEL_
#endif
#if !defined(__USE_GNU) && !defined(__STDC_WANT_IEC_60559_FUNCS_EXT__) && \
    !(defined(__STDC_VERSION__) && __STDC_VERSION__ > 201710L) && !__has_builtin(exp10)
#define STF_LACKS_EXP10_ STF_NO_EXP10_
#endif
#if !defined(__USE_GNU) && !__has_builtin(sincos)
#define STF_LACKS_SINCOS_ STF_NO_SINCOS_
#endif
#endif
#ifndef STF_LACKS_BESSEL_
#define STF_LACKS_BESSEL_ UINT64_C(0)
#endif
#ifndef STF_LACKS_FLOAT_BESSEL_
#define STF_LACKS_FLOAT_BESSEL_ UINT64_C(0)
#endif
#ifndef STF_LACKS_EXP10_
#define STF_LACKS_EXP10_ UINT64_C(0)
#endif
#ifndef STF_LACKS_SINCOS_
#define STF_LACKS_SINCOS_ UINT64_C(0)
#endif

/* Measures the current packing. Packing caps even an explicit alignment, and is at most 16. */
#define STF_PROBE_PACKING_(name) \
    struct stf_packing_of_##name##_ { char first; char second __attribute__((aligned(32))); };
#define STF_PACKING_(name) ((uint64_t)offsetof(struct stf_packing_of_##name##_, second) % 32)

STF_BEGIN_LAYOUTS_
enum stf_enum_probe_ { stf_enumerator_probe_ };
struct stf_sign_probe_ { int plain : 32; };
struct stf_bits_probe_ { bool first : 1; unsigned second : 1; };
#pragma pack()
STF_PROBE_PACKING_(stf_file_)
STF_END_LAYOUTS_

#define STF_FLAG_IF_(condition, flag) ((uint64_t)(condition) * (flag))

/* The dialect word for text that follows STF_PROBE_PACKING_(name). */
#define STF_DIALECT_(name) \
    (STF_DIALECT_TAG_ | STF_PACKING_(name) | STF_PACKING_(stf_file_) << 8 | STF_IN_FILE_ | \
     STF_LANGUAGE_ | STF_CHAR_SIGN_ | \
     STF_FLAG_IF_(sizeof(enum stf_enum_probe_) == 1, STF_SHORT_ENUMS_) | \
     STF_FLAG_IF_(sizeof(wchar_t) == 2, STF_SHORT_WCHAR_) | \
     STF_FLAG_IF_(sizeof(1.0) == 4, STF_FLOAT_CONSTANTS_) | \
     STF_FLAG_IF_((__typeof__(+((struct stf_sign_probe_ *)8)->plain))-1 > 0, STF_UNSIGNED_BITS_) | \
     STF_FLAG_IF_(sizeof(struct stf_bits_probe_) == 8, STF_MS_BITS_) | \
     STF_LACKS_BESSEL_ | STF_LACKS_FLOAT_BESSEL_ | STF_LACKS_EXP10_ | STF_LACKS_SINCOS_)

/* clang-format on */

/* Whether plain char differs in signedness between this file and the device. The device uses the
 * platform's default. */
#if defined(__CHAR_UNSIGNED__) == defined(__x86_64__)
#define STF_CHAR_IS_FOREIGN_ 1
#else
#define STF_CHAR_IS_FOREIGN_ 0
#endif

#endif
