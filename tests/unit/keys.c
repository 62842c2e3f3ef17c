#include "keys.h"

#include "lib/base/size.h"
#include "support/world.h"

enum { MAX_WORDS = 1 << 20, MAX_DATA = 1 << 18 };

static struct {
    uint32_t words[MAX_WORDS + MAX_DATA + 1];
    uint32_t states[MAX_DATA];
    size_t word_count;
    size_t header;
    uint32_t datum_count;
} draft;

void key_begin(void) {
    draft.word_count = 0;
    draft.datum_count = 0;
}

uint32_t key_datum(uint32_t state) {
    assert_true(draft.datum_count < MAX_DATA);
    draft.states[draft.datum_count] = state;
    return draft.datum_count++;
}

uint32_t key_temporary(size_t bytes) {
    return key_datum(stfi_size_class(bytes) << STFI_STATE_CAPACITY_SHIFT);
}

static void append(uint32_t word) {
    assert_true(draft.word_count < MAX_WORDS);
    draft.words[draft.word_count++] = word;
}

void key_task(enum stfi_kind kind, bool empty) {
    draft.header = draft.word_count;
    append(kind | (empty ? STFI_HEADER_EMPTY : 0));
}

void key_arg(unsigned mode, uint32_t number) {
    draft.words[draft.header] += 1U << STFI_HEADER_COUNT_SHIFT;
    append(stfi_arg_word(mode, number));
}

void key_loop(struct stfi_loop_traits traits) {
    uint32_t words[STFI_ATTRIBUTE_WORDS + STFI_LOOP_WORDS];
    memcpy(words, &(struct stfi_attributes){.awaits = true}, sizeof(struct stfi_attributes));
    memcpy(words + STFI_ATTRIBUTE_WORDS, &traits, sizeof traits);
    key_task(STFI_KERNEL, false);
    draft.words[draft.header] |= STFI_HEADER_ATTRIBUTES | STFI_HEADER_LOOP;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        append(words[i]);
}

void key_place(void) {
    draft.words[draft.header] |= STFI_HEADER_PLACED;
}

void key_kernel(uint32_t in, uint32_t out) {
    key_task(STFI_KERNEL, false);
    if (in != STFI_NONE)
        key_arg(STFI_READS, in);
    if (out != STFI_NONE)
        key_arg(STFI_WRITES, out);
}

struct stfi_key key_end(void) {
    uint32_t *states = draft.words + draft.word_count;
    for (uint32_t datum = 0; datum < draft.datum_count; datum++)
        states[datum] = draft.states[datum];
    states[draft.datum_count] = draft.datum_count;
    return (struct stfi_key){draft.words, draft.word_count + draft.datum_count + 1};
}

struct stfi_key key_end_spilling(size_t bytes, size_t window_limit) {
    uint32_t *words = draft.words + key_end().word_count - 1;
    const uint64_t range[] = {0, 2 * bytes};
    for (uint32_t datum = 0; datum < draft.datum_count; datum++, words += STFI_RANGE_WORDS)
        memcpy(words, range, sizeof range);
    memcpy(words, &window_limit, sizeof window_limit);
    words[STFI_LIMIT_WORDS] = draft.datum_count | STFI_KEY_SPILLS;
    return (struct stfi_key){draft.words, (size_t)(words - draft.words) + STFI_LIMIT_WORDS + 1};
}

struct stfi_dag plan_through(struct stfi_key key, struct stfi_pass_options options,
                             const char *pass) {
    struct stfi_dag plan;
    struct stfi_error error;
    options.error = &error;
    options.settings.verifies = true;
    if (stfi_plan_make_through(key, &options, pass, &plan) != STF_OK)
        fail_msg("%s", error.message);
    return plan;
}

struct stfi_dag plan_of(struct stfi_key key) {
    return plan_through(key, (struct stfi_pass_options){.target = STFI_FOR_SERIAL}, NULL);
}
