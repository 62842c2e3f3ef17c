/* Runs one test over a range of seeds, and names the seed that fails.
 *
 *     STF_RANDOM_SEED    the first program's seed; each further one takes the next number
 *     STF_RANDOM_COUNT   how many programs to run
 *     STF_RANDOM_TRACE   1 prints every statement
 *     STF_RANDOM_JOBS    how many processes share the programs, if the suite can fork
 */
#ifndef STF_TESTS_RANDOM_CAMPAIGN_H
#define STF_TESTS_RANDOM_CAMPAIGN_H

#include "player.h"

struct campaign {
    struct fixture *f;
    uint64_t first_seed, count;

    struct dice dice;
    struct program program;
    struct player player;
    char circumstances[96];                          /* for the report of a failure */
    void (*print_program)(const struct campaign *c); /* likewise; may be NULL */

    /* Sums over the calls of campaign_add_up. */
    stf_counters counters;
    uint64_t variants;
    uint64_t tally[TALLIES];
    struct history history;
};

/* For each seed, draws a program and calls `play` in a bare fixture. Then prints the sums. */
const struct campaign *campaign_run(struct fixture *f, const struct profile *profile,
                                    uint64_t default_count, void (*play)(struct campaign *c));

/* For `main`, before anything has used CUDA. With several jobs, it returns in a child process for
 * each, and their campaigns divide the seeds. The parent exits with their worst status. */
void campaign_fork(unsigned default_jobs);

/* Adds what the player and its context have counted. */
void campaign_add_up(struct campaign *c);

/* Creates every lasting datum, with its first contents. */
void campaign_create_data(struct campaign *c);

#define CAMPAIGN_TEST(function)                                                                    \
    cmocka_unit_test_setup_teardown(function, fixture_setup_bare, campaign_teardown)
int campaign_teardown(void **state);

#endif
