#include "parallel.h"

#include <string.h>

STF_DEFINITIONS(
    hashing, static inline uint32_t hash(uint32_t salt, int64_t i, uint32_t word) {
        const uint32_t product = (word ^ (salt + (uint32_t)i * 0x85EBCA6BU)) * 0x9E3779B1U;
        return product ^ (product >> 15);
    });

STF_LOOP_USING(scatter, (hashing), (i), (STF_VALUE(uint32_t, salt), STF_OUT(uint32_t, y)),
               { STF_AT(y, STF_EXTENT(y, 0) - 1 - i) = hash(salt, i, 0); });

STF_LOOP_USING(map, (hashing), (i),
               (STF_VALUE(uint32_t, salt), STF_EACH_OUT(uint32_t, y), STF_EACH_IN(uint32_t, x)),
               { *y = hash(salt, i, x); });

STF_LOOP_USING(sieve, (hashing), (i),
               (STF_VALUE(uint32_t, salt), STF_EACH_OUT(uint32_t, y), STF_SCALAR(uint32_t, x)), {
                   if (hash(salt, i, x) % 2 == 0)
                       return;
                   *y = hash(salt, i, x);
               });

STF_LOOP_USING(gather, (hashing), (i),
               (STF_VALUE(uint32_t, salt), STF_EACH_INOUT(uint32_t, y), STF_IN(uint32_t, x)),
               { *y += hash(salt, i, STF_AT(x, (i + salt) % STF_EXTENT(x, 0))); });

STF_LOOP_USING(sum, (hashing), (i),
               (STF_VALUE(uint32_t, salt), STF_SUM(uint32_t, y), STF_EACH_IN(uint32_t, x)),
               { *y += hash(salt, i, x); });

STF_LOOP_USING(accumulate, (hashing), (i),
               (STF_VALUE(uint32_t, salt), STF_ACCUMULATE(STF_SUM(uint32_t, y)),
                STF_EACH_IN(uint32_t, x)),
               { *y += hash(salt, i, x); });

void parallel_check(stf_context *ctx) {
    const stf_loop *const loops[PARALLEL_KINDS] = {&scatter, &map, &sieve,
                                                   &gather,  &sum, &accumulate};
    for (int kind = 0; kind < PARALLEL_KINDS; kind++)
        assert_ok(ctx, stf_loop_check(ctx, loops[kind]));
}

stf_box parallel_box(const struct step *step) {
    if (step->covers)
        return stf_range(step->points);
    struct dice dice = {step->salt, 0};
    const int64_t lower = dice_below(&dice, step->points);
    if (dice_chance(&dice, 15))
        return stf_box_1d(lower, lower - dice_below(&dice, 2));
    return stf_box_1d(lower, dice_between(&dice, (unsigned)lower + 1, step->points));
}

static uint32_t salt_of(const struct step *step) {
    return (uint32_t)(step->salt >> 32);
}

#define RUN(loop, ...)                                                                             \
    (step->on_host ? run_on_host(ctx, loop, box, salt, __VA_ARGS__)                                \
                   : stf_run(ctx, loop, box, salt, __VA_ARGS__))

stf_status parallel_record(stf_context *ctx, const struct step *step, stf_data target,
                           stf_data source) {
    const stf_box box = parallel_box(step);
    const uint32_t salt = salt_of(step);
    switch (step->parallel) {
    case PARALLEL_SCATTER:
        return RUN(scatter, target);
    case PARALLEL_MAP:
        return RUN(map, target, source);
    case PARALLEL_SIEVE:
        return RUN(sieve, target, source);
    case PARALLEL_GATHER:
        return RUN(gather, target, source);
    case PARALLEL_SUM:
        return RUN(sum, target, source);
    default:
        return RUN(accumulate, target, source);
    }
}

static uint32_t load(const unsigned char *data, const struct mix_layout *layout, int64_t i) {
    uint32_t word = 0;
    memcpy(&word, data + mix_offset(layout, (uint32_t)i), sizeof word);
    return word;
}

static void store(unsigned char *data, const struct mix_layout *layout, int64_t i, uint32_t word) {
    memcpy(data + mix_offset(layout, (uint32_t)i), &word, sizeof word);
}

void parallel_interpret(const struct step *step, unsigned char *const *data,
                        const struct mix_layout *layouts) {
    unsigned char *y = data[0];
    const unsigned char *x = data[1];
    const struct mix_layout *to = &layouts[0];
    const struct mix_layout *from = &layouts[1];
    const stf_box box = parallel_box(step);
    const uint32_t salt = salt_of(step);
    if (step->parallel == PARALLEL_SUM)
        store(y, to, 0, 0);
    for (int64_t i = box.lower[0]; i < box.upper[0]; i++) {
        switch (step->parallel) {
        case PARALLEL_SCATTER:
            store(y, to, mix_count(to) - 1 - i, hash(salt, i, 0));
            break;
        case PARALLEL_MAP:
            store(y, to, i, hash(salt, i, load(x, from, i)));
            break;
        case PARALLEL_SIEVE:
            if (hash(salt, i, load(x, from, 0)) % 2 != 0)
                store(y, to, i, hash(salt, i, load(x, from, 0)));
            break;
        case PARALLEL_GATHER:
            store(y, to, i,
                  load(y, to, i) + hash(salt, i, load(x, from, (i + salt) % mix_count(from))));
            break;
        default:
            store(y, to, 0, load(y, to, 0) + hash(salt, i, load(x, from, i)));
        }
    }
}
