/* The steps that these suites build their programs from. Data are packed arrays of uint32_t, called
 * words, and most hold a ramp: word i is first + i * step. Each step fails the test if the library
 * refuses it. */
#ifndef STF_TESTS_API_STEPS_H
#define STF_TESTS_API_STEPS_H

#include "support/fixture.h"

#include <string.h>

#define WORD sizeof(uint32_t)

/* More than one block of 64 threads, and more than an upload that travels with its kernel. */
#define N ((size_t)100)

/* Making data. */

/* The kinds of memory below this can be wrapped in this world. */
static inline enum memory_kind wrappable_kinds(void) {
    return world_has_cuda() ? MEMORY_KINDS : MEMORY_PINNED;
}

uint32_t *alloc_ramp(struct fixture *f, enum memory_kind kind, size_t n, uint32_t first);
stf_data wrap_words(stf_context *ctx, uint32_t *memory, size_t n);
stf_data wrap_ramp(struct fixture *f, enum memory_kind kind, size_t n, uint32_t first);
stf_data create_words(stf_context *ctx, size_t n);

/* Owned data that is written on the host, by no task. */
stf_data create_ramp(stf_context *ctx, size_t n, uint32_t first);

void destroy(stf_context *ctx, stf_data data);

/* Tasks. They cover all of `x`. */

void iota(stf_context *ctx, stf_data x, uint32_t first);
void add(stf_context *ctx, stf_data x, uint32_t a);
void multiply(stf_context *ctx, stf_data x, uint32_t a);
void accumulate(stf_context *ctx, stf_data x, stf_data addend);
void kernel_copy(stf_context *ctx, stf_data x, stf_data source);
void slow_copy(stf_context *ctx, stf_data x, stf_data source);
void host_add(stf_context *ctx, stf_data x, uint32_t a);
void host_copy(stf_context *ctx, stf_data x, stf_data source);

/* Host functions. */
int add_on_host(const stf_host_call *call);    /* (a, x) */
int append_on_host(const stf_host_call *call); /* (value, log), as k_append */
int return_value(const stf_host_call *call);   /* (int code, anything...) */

/* An epoch of two tasks that adds 1 to `x`. No two numbers below 2^14 give the same structure. */
void run_shape(stf_context *ctx, stf_data x, unsigned number);

void submit(stf_context *ctx);
void finish(stf_context *ctx);

/* Checks. */

/* Submits, and says whether that was a hit. */
bool submit_hits(stf_context *ctx);

uint32_t read_word(stf_context *ctx, stf_data scalar);

#define assert_ramp(ctx, data, first, step)                                                        \
    check_ramp((ctx), (data), (first), (step), __FILE__, __LINE__)

/* The memory may be of any kind. */
#define assert_memory_ramp(memory, n, first, step)                                                 \
    check_memory_ramp((memory), (n), (first), (step), __FILE__, __LINE__)

/* The message holds "(file:line)" for the statement that this is in. */
#define assert_message_is_about_here(ctx) check_site(stf_error_message(ctx), __FILE__, __LINE__)

void check_ramp(stf_context *ctx, stf_data data, uint32_t first, uint32_t step, const char *file,
                int line);
void check_memory_ramp(const void *memory, size_t n, uint32_t first, uint32_t step,
                       const char *file, int line);
void check_site(const char *message, const char *file, int line);

/* An error callback, whose user pointer is a struct error_log. */
struct error_log {
    unsigned count;
    stf_status status;
    char message[1024];
};
void log_error(void *user, stf_status status, const char *message);

/* Default params with that callback. The log is emptied, and lives until the next call. */
stf_context_params logging_params(struct error_log **log);

#endif
