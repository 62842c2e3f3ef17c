/* Conventions that every header shares.
 *
 * - A call reads its params struct and keeps no pointer to the struct. Zero selects the default in
 *   every field, so start from `= {0}` in C or `= {}` in C++.
 * - A field named `reserved` must be zero, and stf checks that. Do not refer to it by name: later
 *   releases take new fields from it, so that no struct changes size. A struct without that field
 *   will not change, unless its comment says otherwise.
 * - Every convenience macro calls an exported function that takes plain structs and arrays. Call
 *   the function directly from another language, or when the arguments are known only at run time.
 * - Names that end in an underscore are private, and so is the namespace stf_detail. */
#ifndef STF_API_H
#define STF_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__cplusplus) && __cplusplus < 201703L
#error "stf's headers need C++17 or later"
#endif

/* The version of these headers. */
#define STF_VERSION_MAJOR 0
#define STF_VERSION_MINOR 2
#define STF_VERSION_PATCH 0

#define STF_API __attribute__((visibility("default")))

/* These keep the structs' layouts equal to the library's under #pragma pack, -fpack-struct=N and,
 * in C, -fshort-enums. STF_WIDE_ marks an enum that is used as a struct field. */
#define STF_BEGIN_LAYOUTS_ _Pragma("pack(push, 8)")
#define STF_END_LAYOUTS_ _Pragma("pack(pop)")

#ifdef __cplusplus
#define STF_BEGIN_C_ STF_BEGIN_LAYOUTS_ extern "C" {
#define STF_END_C_                                                                                 \
    }                                                                                              \
    STF_END_LAYOUTS_
#define STF_WIDE_
#define STF_STATIC_ASSERT_ static_assert
#else
#define STF_BEGIN_C_ STF_BEGIN_LAYOUTS_
#define STF_END_C_ STF_END_LAYOUTS_
#define STF_WIDE_ __attribute__((mode(SI)))
#define STF_STATIC_ASSERT_ _Static_assert
#endif

struct CUstream_st; /* cudaStream_t points to this */

STF_BEGIN_C_

/* See stf/context.h. */
typedef struct stf_context stf_context;

/* The name and source location of a task or datum, which messages show. Either string may be NULL.
 *
 * The strings are not copied, so they must outlive the context, as literals do. For a name that is
 * built at run time, use stf_label_next_task or stf_data_set_label. */
typedef struct stf_site {
    const char *name;
    const char *file;
    int line;
} stf_site;

STF_STATIC_ASSERT_(sizeof(stf_site) == 3 * sizeof(void *),
                   "-fpack-struct changes the layouts of stf's structs; use -fpack-struct=1");

static inline stf_site stf_site_(const char *name, const char *file, int line) {
    stf_site site = {name, file, line};
    return site;
}

/* An stf_site with the given name and the current file and line. */
#define STF_HERE(name) stf_site_((name), __FILE__, __LINE__)

/* The version of the loaded library, as "major.minor.patch". */
STF_API const char *stf_version(void);

STF_END_C_

#endif
