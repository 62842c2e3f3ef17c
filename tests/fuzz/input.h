/* Choices that are read from a fuzzer's bytes. Past the end every byte is 0, which is always the
 * plainest choice. */
#ifndef STF_TESTS_FUZZ_INPUT_H
#define STF_TESTS_FUZZ_INPUT_H

#include "api/steps.h"

struct input {
    const uint8_t *bytes;
    size_t size, position;
};

static inline bool input_is_spent(const struct input *in) {
    return in->position >= in->size;
}

static inline unsigned take_byte(struct input *in) {
    return input_is_spent(in) ? 0 : in->bytes[in->position++];
}

static inline unsigned take_below(struct input *in, size_t bound) {
    return (unsigned)(take_byte(in) % bound);
}

static inline bool take_one_in(struct input *in, unsigned odds) {
    return take_below(in, odds) == odds - 1;
}

#define TAKE_FROM(in, array) ((array)[take_below((in), COUNT_OF(array))])

/* Whether to make a mistake. One fails a whole epoch, so they must be rare for any to run. */
static inline bool take_mistake(struct input *in) {
    return take_one_in(in, 128);
}

/* At least 2^47, which no machine can allocate and no grid can have. */
static inline uint64_t take_huge(struct input *in) {
    static const unsigned bits[] = {48, 59, 60, 61, 62, 63, 64};
    const unsigned power = TAKE_FROM(in, bits);
    return (power == 64 ? 0 : (uint64_t)1 << power) - 1 + (power == 64 ? 0 : take_below(in, 3));
}

/* Below the bound, or by mistake huge. */
static inline uint64_t take_size(struct input *in, unsigned bound) {
    return take_mistake(in) ? take_huge(in) : take_below(in, bound);
}

/* Below the bound, or by mistake at the edge of any type. For numbers that cost no time. */
static inline uint64_t take_number(struct input *in, unsigned bound) {
    if (!take_mistake(in))
        return take_below(in, bound);
    const uint64_t edge = ((uint64_t)1 << take_below(in, 64)) - 1 + take_below(in, 3);
    return take_one_in(in, 2) ? -edge : edge;
}

/* Up to a 0 byte, or as much as fits. */
static inline char *take_text(struct input *in, char *text, size_t room) {
    size_t length = 0;
    while (length + 1 < room && (text[length] = (char)take_byte(in)) != '\0')
        length++;
    text[length] = '\0';
    return text;
}

#endif
