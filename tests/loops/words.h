/* Arrays of words for a test to compute on the host, beside data that stf computes. */
#ifndef STF_TESTS_LOOPS_WORDS_H
#define STF_TESTS_LOOPS_WORDS_H

#include "loops.h"

#include <stdlib.h>
#include <string.h>

static inline uint32_t *make_words(size_t count, uint32_t seed) {
    uint32_t *words = malloc((count + 1) * sizeof *words);
    assert_non_null(words);
    for (size_t n = 0; n < count; n++)
        words[n] = ((uint32_t)n + seed) * 2654435761U >> 5;
    return words;
}

static inline stf_data make_data(stf_context *ctx, stf_shape shape, const void *contents,
                                 size_t count) {
    const stf_data data = stf_data_create_shape(ctx, shape);
    stf_view view;
    assert_ok(ctx, stf_data_acquire(ctx, stf_out(data), &view));
    if (count != 0)
        memcpy(view.ptr, contents, count * shape.element_size);
    assert_ok(ctx, stf_data_release(ctx, data));
    return data;
}

/* Checks the datum, destroys it, and frees `expected`. */
static inline void finish_data(stf_context *ctx, stf_data data, void *expected, size_t bytes) {
    stf_view view;
    assert_ok(ctx, stf_data_acquire(ctx, stf_in(data), &view));
    assert_true(bytes == 0 || memcmp(view.ptr, expected, bytes) == 0);
    assert_ok(ctx, stf_data_release(ctx, data));
    assert_ok(ctx, stf_data_destroy(ctx, data));
    free(expected);
}

struct words {
    uint32_t *at;
    size_t count;
    stf_data data;
};

static inline struct words words_of(stf_context *ctx, size_t count, uint32_t seed) {
    uint32_t *at = make_words(count, seed);
    return (struct words){at, count, make_data(ctx, stf_shape_1d(count, sizeof *at), at, count)};
}

static inline void finish_words(stf_context *ctx, struct words words) {
    finish_data(ctx, words.data, words.at, words.count * sizeof *words.at);
}

#endif
