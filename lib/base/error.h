/* An error on its way to the caller. Inner code writes it and returns its status; outer code adds
 * where it happened, or recovers and drops it. Only the API's edge makes it the context's error. */
#ifndef STF_LIB_BASE_ERROR_H
#define STF_LIB_BASE_ERROR_H

#include <stf/api.h>
#include <stf/status.h>

#define STFI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct stfi_error {
    stf_status status;
    bool announced; /* the error callback has seen it, and must not see it again */
    char message[1024];
};

STFI_PRINTF(3)
__attribute__((cold)) void stfi_error_set(struct stfi_error *error, stf_status status,
                                          const char *format, ...);

/* Sets the error and yields its status. A macro, so that static analysis sees it is not STF_OK. */
#define stfi_fail(error, status, ...) (stfi_error_set((error), (status), __VA_ARGS__), (status))

#define stfi_fail_host_memory(error, what)                                                         \
    stfi_fail((error), STF_ERROR_OUT_OF_MEMORY, "out of host memory for %s", (what))

/* Puts the text and ": " before the message. */
STFI_PRINTF(2)
__attribute__((cold)) void stfi_error_prefix(struct stfi_error *error, const char *format, ...);

STFI_PRINTF(2)
__attribute__((cold)) void stfi_error_append(struct stfi_error *error, const char *format, ...);

/* Checks the `reserved` array of a params struct. */
#define stfi_check_reserved(error, params)                                                         \
    stfi_check_zero((error), (params)->reserved, sizeof(params)->reserved / sizeof(uint64_t))

static inline stf_status stfi_check_zero(struct stfi_error *error, const uint64_t *words,
                                         size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= words[i];
    if (any == 0)
        return STF_OK;
    return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                     "a reserved field is not zero: the params are uninitialised, or use a "
                     "feature of a later release");
}

/* How tasks and data are named in messages. */

/* Returned by value, so that `stfi_name(...).text` can be a printf argument. */
struct stfi_name {
    char text[288];
};

/* "task 14 'halo' (heat.c:52)". A number of 0, a NULL name and a NULL file are left out. */
__attribute__((cold)) struct stfi_name stfi_name(const char *noun, size_t number, stf_site site);

#endif
