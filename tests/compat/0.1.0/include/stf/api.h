/* Conventions that every header shares.
 *
 * - A params struct is read during the call and not kept. Zero means the default in every field,
 *   so start from `= {0}` (C) or `= {}` (C++).
 * - A field named `reserved` must be zero, and is checked. Later releases take new fields from
 *   it, so no struct changes size. Do not name it. A struct without one stays as it is, unless
 *   its comment says otherwise.
 * - Every convenience macro sits on an exported function that takes plain structs and arrays.
 *   Call that when the arguments are only known at run time, or from another language.
 * - Names that end in an underscore, and the namespace stf_detail, are private. */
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
#define STF_VERSION_MINOR 1
#define STF_VERSION_PATCH 0

#define STF_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define STF_BEGIN_C_ extern "C" {
#define STF_END_C_ }
#else
#define STF_BEGIN_C_
#define STF_END_C_
#endif

struct CUstream_st; /* cudaStream_t points to this */

STF_BEGIN_C_

typedef struct stf_context stf_context;

/* Where a task or datum comes from, for messages. The strings are not copied: they must outlive
 * the context, as literals do. Either may be NULL. For a name that is built at run time, use
 * stf_label_next_task or stf_data_set_label. */
typedef struct stf_site {
    const char *name;
    const char *file;
    int line;
} stf_site;

static inline stf_site stf_site_(const char *name, const char *file, int line) {
    stf_site site = {name, file, line};
    return site;
}

/* The site of the line that this appears on. */
#define STF_HERE(name) stf_site_((name), __FILE__, __LINE__)

/* The version of the loaded library, as "major.minor.patch". */
STF_API const char *stf_version(void);

STF_END_C_

#endif
