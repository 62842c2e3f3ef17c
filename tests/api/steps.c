#include "steps.h"

#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 64, SLOW_MICROSECONDS = 3000, SHAPE_BITS = 14 };

uint32_t *alloc_ramp(struct fixture *f, enum memory_kind kind, size_t n, uint32_t first) {
    uint32_t *memory = fixture_alloc(f, kind, n * WORD);
    uint32_t *ramp = kind == MEMORY_DEVICE ? fixture_alloc(f, MEMORY_PAGEABLE, n * WORD) : memory;
    for (size_t i = 0; i < n; i++)
        ramp[i] = first + (uint32_t)i;
    if (ramp != memory && n != 0)
        copy_memory(memory, ramp, n * WORD);
    return memory;
}

static stf_data declared(const stf_context *ctx, stf_data data) {
    if (stf_data_is_null(data))
        fail_msg("%s", stf_error_message(ctx));
    return data;
}

stf_data wrap_words(stf_context *ctx, uint32_t *memory, size_t n) {
    return declared(ctx, stf_data_wrap(ctx, memory, n, WORD));
}

stf_data wrap_ramp(struct fixture *f, enum memory_kind kind, size_t n, uint32_t first) {
    return wrap_words(f->ctx, alloc_ramp(f, kind, n, first), n);
}

stf_data create_words(stf_context *ctx, size_t n) {
    return declared(ctx, stf_data_create(ctx, n, WORD));
}

stf_data create_ramp(stf_context *ctx, size_t n, uint32_t first) {
    stf_data data = create_words(ctx, n);
    stf_view view;
    assert_ok(ctx, stf_data_acquire(ctx, stf_out(data), &view));
    for (size_t i = 0; i < n; i++)
        ((uint32_t *)view.ptr)[i] = first + (uint32_t)i;
    assert_ok(ctx, stf_data_release(ctx, data));
    return data;
}

void destroy(stf_context *ctx, stf_data data) {
    assert_ok(ctx, stf_data_destroy(ctx, data));
}

static size_t length_of(stf_context *ctx, stf_data data) {
    stf_shape shape;
    assert_ok(ctx, stf_data_get_shape(ctx, data, &shape));
    return stf_shape_count(&shape);
}

void iota(stf_context *ctx, stf_data x, uint32_t first) {
    const size_t n = length_of(ctx, x);
    assert_ok(ctx, stf_kernel(ctx, k_iota, stf_grid_for(n, THREADS), stf_value(size_t, n),
                              stf_value(uint32_t, first), stf_out(x)));
}

void add(stf_context *ctx, stf_data x, uint32_t a) {
    const size_t n = length_of(ctx, x);
    assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid_for(n, THREADS), stf_value(size_t, n),
                              stf_value(uint32_t, a), stf_inout(x)));
}

void multiply(stf_context *ctx, stf_data x, uint32_t a) {
    const size_t n = length_of(ctx, x);
    assert_ok(ctx, stf_kernel(ctx, k_multiply, stf_grid_for(n, THREADS), stf_value(size_t, n),
                              stf_value(uint32_t, a), stf_inout(x)));
}

void accumulate(stf_context *ctx, stf_data x, stf_data addend) {
    const size_t n = length_of(ctx, x);
    assert_ok(ctx, stf_kernel(ctx, k_axpy, stf_grid_for(n, THREADS), stf_value(size_t, n),
                              stf_value(uint32_t, 1), stf_in(addend), stf_inout(x)));
}

void kernel_copy(stf_context *ctx, stf_data x, stf_data source) {
    const size_t n = length_of(ctx, x);
    assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid_for(n, THREADS), stf_value(size_t, n),
                              stf_in(source), stf_out(x)));
}

void slow_copy(stf_context *ctx, stf_data x, stf_data source) {
    assert_ok(ctx, stf_kernel(ctx, k_slow_copy, stf_grid(1, THREADS),
                              stf_value(uint32_t, SLOW_MICROSECONDS),
                              stf_value(size_t, length_of(ctx, x)), stf_in(source), stf_out(x)));
}

int add_on_host(const stf_host_call *call) {
    for (size_t i = 0; i < stf_host_count(call, 1); i++)
        stf_host_pointer(call, 1, uint32_t)[i] += stf_host_value(call, 0, uint32_t);
    return 0;
}

static int copy_on_host(const stf_host_call *call) {
    for (size_t i = 0; i < stf_host_count(call, 1); i++)
        stf_host_pointer(call, 1, uint32_t)[i] = stf_host_pointer(call, 0, uint32_t)[i];
    return 0;
}

int append_on_host(const stf_host_call *call) {
    uint32_t *log = stf_host_pointer(call, 1, uint32_t);
    log[++log[0]] = stf_host_value(call, 0, uint32_t);
    return 0;
}

int return_value(const stf_host_call *call) {
    return stf_host_value(call, 0, int);
}

void host_add(stf_context *ctx, stf_data x, uint32_t a) {
    assert_ok(ctx, stf_host(ctx, add_on_host, stf_value(uint32_t, a), stf_inout(x)));
}

void host_copy(stf_context *ctx, stf_data x, stf_data source) {
    assert_ok(ctx, stf_host(ctx, copy_on_host, stf_in(source), stf_out(x)));
}

void run_shape(stf_context *ctx, stf_data x, unsigned number) {
    stf_data token = stf_data_token(ctx);
    stf_arg args[SHAPE_BITS];
    for (unsigned bit = 0; bit < SHAPE_BITS; bit++)
        args[bit] = number >> bit & 1 ? stf_out(token) : stf_in(token);
    const stf_kernel_params params = {.function = k_nothing, .launch = stf_grid(1, 1)};
    assert_ok(ctx, stf_record_kernel(ctx, &params, args, SHAPE_BITS));
    add(ctx, x, 1);
    destroy(ctx, token);
    submit(ctx);
}

void submit(stf_context *ctx) {
    assert_ok(ctx, stf_submit(ctx));
}

void finish(stf_context *ctx) {
    assert_ok(ctx, stf_wait(ctx));
}

bool submit_hits(stf_context *ctx) {
    const stf_counters before = counters_of(ctx);
    submit(ctx);
    const stf_counters after = counters_of(ctx);
    assert_int_equal(after.epochs, before.epochs + 1);
    return after.hits == before.hits + 1;
}

uint32_t read_word(stf_context *ctx, stf_data scalar) {
    uint32_t word = 0;
    assert_ok(ctx, stf_data_read(ctx, scalar, &word, sizeof word));
    return word;
}

/* Frees the words. */
static void compare(uint32_t *words, size_t n, uint32_t first, uint32_t step, const char *file,
                    int line) {
    size_t i = 0;
    while (i < n && words[i] == first + (uint32_t)i * step)
        i++;
    const uint32_t found = i < n ? words[i] : 0;
    test_free(words);
    if (i < n)
        fail_msg("%s:%d: word %zu is %u (%#x), not %u", file, line, i, found, found,
                 first + (uint32_t)i * step);
}

void check_ramp(stf_context *ctx, stf_data data, uint32_t first, uint32_t step, const char *file,
                int line) {
    const size_t n = length_of(ctx, data);
    uint32_t *words = test_calloc(n + 1, WORD);
    check_status(ctx, stf_data_read(ctx, data, words, n * WORD), STF_OK, "stf_data_read", file,
                 line);
    compare(words, n, first, step, file, line);
}

void check_memory_ramp(const void *memory, size_t n, uint32_t first, uint32_t step,
                       const char *file, int line) {
    uint32_t *words = test_calloc(n + 1, WORD);
    copy_memory(words, memory, n * WORD);
    compare(words, n, first, step, file, line);
}

/* Compilers differ in which line of a long statement they call __LINE__. */
void check_site(const char *message, const char *file, int line) {
    enum { STATEMENT_LINES = 3 };
    for (const char *at = strstr(message, file); at; at = strstr(at + 1, file))
        if (labs(strtol(at + strlen(file) + 1, NULL, 10) - line) <= STATEMENT_LINES)
            return;
    fail_msg("\"%s\" does not name %s:%d", message, file, line);
}

void log_error(void *user, stf_status status, const char *message) {
    struct error_log *log = user;
    log->count++;
    log->status = status;
    (void)snprintf(log->message, sizeof log->message, "%s", message);
}

stf_context_params logging_params(struct error_log **log) {
    static struct error_log shared;
    shared = (struct error_log){0};
    *log = &shared;
    return (stf_context_params){.on_error = log_error, .on_error_user = &shared};
}
