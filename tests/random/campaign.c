#include "campaign.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

enum { TEARDOWN_SECONDS = 10, EXIT_SKIPPED = 77 };

static struct campaign campaign;
static bool running;
static uint64_t job, job_count = 1;

static void report_seed(void) {
    if (running && campaign.print_program)
        campaign.print_program(&campaign);
    if (running)
        print_error("%sto repeat this failure: STF_RANDOM_SEED=%" PRIu64 " STF_RANDOM_COUNT=1\n",
                    campaign.circumstances, campaign.dice.seed);
}

int campaign_teardown(void **state) {
    report_seed();
    if (running) /* a crash may have left a lock held, for which the teardown would wait */
        (void)alarm(TEARDOWN_SECONDS);
    return fixture_teardown(state);
}

/* A failure outweighs a skip. */
static int wait_for_jobs(void) {
    int worst = 0;
    for (int status = 0; wait(&status) > 0;) {
        const int code = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
        if (worst == 0 || (worst == EXIT_SKIPPED && code != 0))
            worst = code;
    }
    return worst;
}

void campaign_fork(unsigned default_jobs) {
    const uint64_t wanted = world_setting("STF_RANDOM_JOBS", default_jobs);
    const uint64_t programs = world_setting("STF_RANDOM_COUNT", wanted);
    if (wanted <= 1 || programs <= 1)
        return;
    job_count = wanted < programs ? wanted : programs;
    for (; job < job_count; job++) {
        const pid_t child = fork();
        if (child == 0)
            return;
        if (child < 0) {
            perror("fork");
            (void)wait_for_jobs();
            exit(EXIT_FAILURE);
        }
    }
    exit(wait_for_jobs());
}

void campaign_create_data(struct campaign *c) {
    for (unsigned slot = 0; slot < c->program.lasting_count; slot++)
        if (player_datum(&c->player, slot)->recipe.kind == STF_DATA_OWNED)
            player_acquire(&c->player, (struct operand){STF_ARG_OUT, .name.slot = slot});
}

/* For structs that hold only counts. */
static void add_counts(void *sums, const void *terms, size_t size) {
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)sums)[i] += ((const uint64_t *)terms)[i];
}

void campaign_add_up(struct campaign *c) {
    const stf_counters counters = counters_of(c->f->ctx);
    add_counts(&c->counters, &counters, sizeof counters);
    add_counts(c->tally, c->player.tally, sizeof c->tally);
    add_counts(&c->history, &c->player.history, sizeof c->history);
    if (counters.instantiations + counters.in_order_epochs > counters.misses)
        c->variants += counters.instantiations + counters.in_order_epochs - counters.misses;
}

static void report_sums(const struct campaign *c) {
    const struct {
        const char *name;
        uint64_t sum;
    } sums[] = {
        {"tasks", c->counters.tasks},
        {"epochs", c->counters.epochs},
        {"hits", c->counters.hits},
        {"patched nodes", c->counters.patched_nodes},
        {"variants", c->variants},
        {"evictions", c->counters.evictions},
        {"failed epochs", c->tally[TALLY_FAILED_EPOCHS]},
        {"stream tasks", c->tally[TALLY_STREAM_TASKS]},
        {"uses of tiles", c->tally[TALLY_TILES]},
        {"scratch buffers", c->tally[TALLY_SCRATCH]},
        {"placed tasks", c->tally[TALLY_PLACED]},
        {"freezes", c->tally[TALLY_FREEZES]},
        {"launches of recordings", c->tally[TALLY_REPLAYS]},
        {"background tasks", c->tally[TALLY_BACKGROUND_TASKS]},
        {"epochs that stf ended", c->tally[TALLY_CUTS]},
        {"discards", c->tally[TALLY_DISCARDS]},
        {"events", c->tally[TALLY_EVENTS]},
        {"asynchronous reads", c->tally[TALLY_ASYNC_READS]},
        {"exports", c->tally[TALLY_EXPORTS]},
        {"epochs in order", c->counters.in_order_epochs},
        {"tasks in known pieces", c->counters.piece_tasks},
        {"iterations", c->history.iterations},
        {"fused loops", c->counters.fused_loops},
        {"loops in stencil kernels", c->counters.stencil_loops},
        {"temporaries in registers", c->counters.register_temporaries},
        {"folded loops", c->counters.folded_loops},
        {"resident regions", c->counters.resident_blocks},
        {"epochs that spilled", c->counters.spill_epochs},
        {"multi-device epochs", c->counters.spread_epochs},
    };
    print_message("%s: %" PRIu64 " programs", world_name(), c->count);
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        if (sums[i].sum != 0)
            print_message(", %" PRIu64 " %s", sums[i].sum, sums[i].name);
    print_message("\n");
}

const struct campaign *campaign_run(struct fixture *f, const struct profile *profile,
                                    uint64_t default_count, void (*play)(struct campaign *c)) {
    struct campaign *c = &campaign;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(report_seed);
#endif
    c->f = f;
    const uint64_t total = world_setting("STF_RANDOM_COUNT", default_count);
    c->first_seed = world_setting("STF_RANDOM_SEED", 1) + total * job / job_count;
    c->count = total * (job + 1) / job_count - total * job / job_count;
    fixture_restart(f, c->first_seed);
    for (uint64_t seed = c->first_seed; seed - c->first_seed < c->count; seed++) {
        c->dice = (struct dice){.seed = seed};
        running = true;
        program_draw(&c->program, profile, &c->dice);
        play(c);
        fixture_restart(f, seed + 1);
        running = false;
    }
    report_sums(c);
    return c;
}
