/* Builds keys without a context. One is in the making at a time. */
#ifndef STF_TESTS_UNIT_KEYS_H
#define STF_TESTS_UNIT_KEYS_H

#include "lib/ir/encoding.h"
#include "lib/passes/pipeline.h"

/* Ends the life of the previous key. */
void key_begin(void);

/* Returns the datum's number. */
uint32_t key_datum(uint32_t state);
uint32_t key_temporary(size_t bytes);

void key_task(enum stfi_kind kind, bool empty);
void key_arg(unsigned mode, uint32_t number);

/* Starts a kernel that is a loop. */
void key_loop(struct stfi_loop_traits traits);

/* Puts the latest task on a stream of the caller's. */
void key_place(void);

/* A kernel that reads one datum and writes another. Either may be STFI_NONE. */
void key_kernel(uint32_t in, uint32_t out);

struct stfi_key key_end(void);

/* For an epoch in which every datum spills, and has this size. */
struct stfi_key key_end_spilling(size_t bytes, size_t window_limit);

/* Both fail the test if planning does. The first is the plan that a serial run takes. */
struct stfi_dag plan_of(struct stfi_key key);
struct stfi_dag plan_through(struct stfi_key key, struct stfi_pass_options options,
                             const char *pass);

/* Large epochs, of about `n` tasks, in the patterns that programs have. */
struct pattern {
    const char *name;
    void (*build)(uint32_t n);
    bool prunes_fully; /* no redundant edge is to remain */
};
enum { PATTERN_COUNT = 9 };
extern const struct pattern patterns[PATTERN_COUNT];

#endif
