/* Random programs of nested blocks and parallel loops give the results of a serial interpreter.
 * STF_RANDOM_SEED is the first program's seed, and STF_RANDOM_COUNT the number of programs. */
#include "interpreter.h"
#include "parallel.h"
#include "recorder.h"
#include "support/places.h"

#include <string.h>

enum { EPOCHS = 5 };

struct trial {
    struct dice dice;
    struct program program;
    struct machine machine;
    struct recorder recorder;
    void *memory[LASTING_DATA];
};

static struct trial trial;
static bool in_trial;

static void declare(struct fixture *f, unsigned number) {
    const struct datum *datum = &trial.program.data[number];
    unsigned char *contents = trial.machine.data[number];
    stf_data *handle = &trial.recorder.handles[number];
    random_bytes(contents, MAX_SPAN, dice_bits(&trial.dice));
    trial.memory[number] = NULL;
    if (datum->memory == OWNED) {
        stf_view view;
        *handle = stf_data_create_shape(f->ctx, datum_shape(datum));
        assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_out(*handle), &view));
        memcpy(view.ptr, contents, ((datum->count - 1) * datum->stride + 1) * sizeof(uint32_t));
        assert_ok(f->ctx, stf_data_release(f->ctx, *handle));
        return;
    }
    trial.memory[number] =
        fixture_alloc(f, world_has_cuda() ? datum->memory : MEMORY_PAGEABLE, MAX_SPAN);
    copy_memory(trial.memory[number], contents, MAX_SPAN);
    *handle = stf_data_wrap_shape(f->ctx, trial.memory[number], datum_shape(datum));
}

static void compare(stf_context *ctx, unsigned number) {
    const struct datum *datum = &trial.program.data[number];
    const size_t size = datum->element_size;
    unsigned char found[MAX_SPAN];
    assert_ok(ctx, stf_data_read(ctx, trial.recorder.handles[number], found, datum->count * size));
    for (size_t i = 0; i < datum->count; i++)
        if (memcmp(found + i * size, trial.machine.data[number] + i * datum->stride * size, size))
            fail_msg("element %zu of datum %u is wrong", i, number);
}

static void run_epoch(stf_context *ctx) {
    const struct program *program = &trial.program;
    program_draw_values(&trial.program, &trial.dice);
    const bool keeps = dice_chance(&trial.dice, 10);
    stf_recording recording = {0};
    if (keeps)
        assert_ok(ctx, stf_recording_begin(ctx));
    record(program, &trial.recorder);
    if (keeps)
        assert_ok(ctx, stf_recording_end(ctx, &recording));
    for (int launch = 0; launch <= keeps; launch++) {
        assert_ok(ctx, keeps ? stf_recording_launch(ctx, recording) : stf_submit(ctx));
        interpret(program, &trial.machine);
    }
    assert_ok(ctx, stf_recording_destroy(ctx, recording));

    /* Reading waits, and changes where data are valid, so most epochs go on without it. */
    const unsigned percent = dice_chance(&trial.dice, 30) ? 60 : 0;
    for (unsigned i = 0; i < program->datum_count; i++) {
        if ((program->live & program->written) >> i & 1 && dice_chance(&trial.dice, percent))
            compare(ctx, i);
        if (i >= LASTING_DATA && program->live >> i & 1)
            assert_ok(ctx, stf_data_destroy(ctx, trial.recorder.handles[i]));
    }
}

static void compare_all(struct fixture *f) {
    assert_ok(f->ctx, stf_wait(f->ctx));
    for (unsigned step = 0; step < trial.program.step_count; step++)
        if (trial.recorder.witnesses[step] != trial.machine.witnesses[step])
            fail_msg("step %u read something wrong, or ran too often or too seldom", step);
    for (unsigned i = 0; i < LASTING_DATA; i++) {
        if (!trial.memory[i]) {
            compare(f->ctx, i);
            continue;
        }
        unsigned char found[MAX_SPAN];
        assert_ok(f->ctx, stf_data_destroy(f->ctx, trial.recorder.handles[i]));
        copy_memory(found, trial.memory[i], MAX_SPAN);
        if (memcmp(found, trial.machine.data[i], MAX_SPAN))
            fail_msg("the memory of datum %u is wrong", i);
    }
}

static void run_trial(struct fixture *f, uint64_t seed) {
    fixture_restart(f, seed);
    trial.dice = (struct dice){seed, 0};
    trial.machine = (struct machine){0};
    program_draw(&trial.program, &trial.dice);
    stf_context_params params = {.backend = world_backend(),
                                 .execution = dice_chance(&trial.dice, 8) ? STF_EXECUTE_EAGER
                                                                          : STF_EXECUTE_DEFERRED,
                                 .max_in_flight = dice_chance(&trial.dice, 20)};
    draw_devices(&params, seed);
    trial.recorder = (struct recorder){
        .ctx = fixture_create_context(f, &params),
        .witnesses = fixture_alloc(f, MEMORY_PINNED, sizeof trial.machine.witnesses),
        .stream = world_has_cuda() ? fixture_stream(f) : NULL};
#if TEST_SIM
    sim_settings()->refusal_percent = seed % 8 == 0 ? 2 : 0;
#endif
    for (unsigned i = 0; i < LASTING_DATA; i++)
        declare(f, i);
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        run_epoch(f->ctx);
    compare_all(f);
}

static void programs_match_the_interpreter(void **state) {
    struct fixture *f = *state;
    const uint64_t first = world_setting("STF_RANDOM_SEED", 1);
    const uint64_t count = world_setting("STF_RANDOM_COUNT", world() == WORLD_GPU ? 100 : 2000);
    uint64_t hits = 0;
    uint64_t spread_epochs = 0;
    uint64_t iterations = 0;
    uint64_t parallel_runs[PARALLEL_KINDS] = {0};
    uint64_t empty_boxes = 0;
    in_trial = true;
    for (uint64_t seed = first; seed < first + count; seed++) {
        run_trial(f, seed);
        hits += counters_of(f->ctx).hits;
        spread_epochs += counters_of(f->ctx).spread_epochs;
        iterations += trial.machine.iterations;
        for (int kind = 0; kind < PARALLEL_KINDS; kind++)
            parallel_runs[kind] += trial.machine.parallel_runs[kind];
        empty_boxes += trial.machine.empty_boxes;
    }
    in_trial = false;
    print_message("%llu programs, %llu hits, %llu iterations\n", (unsigned long long)count,
                  (unsigned long long)hits, (unsigned long long)iterations);
    assert_true(count < 20 || (hits > count && iterations > 5 * count));
    for (int kind = 0; kind < PARALLEL_KINDS; kind++)
        if (count >= 100 && parallel_runs[kind] <= count / 20)
            fail_msg("parallel loop %d ran only %llu times", kind,
                     (unsigned long long)parallel_runs[kind]);
    assert_true(count < 100 || empty_boxes > count / 20);
    assert_true(count < 20 || !draws_places() || !world_has_cuda() || spread_epochs > count);
}

static void parallel_loops_compile(void **state) {
    const struct fixture *f = *state;
    parallel_check(f->ctx);
}

static int name_failed_seed(void **state) {
    if (in_trial)
        print_error("to repeat: STF_RANDOM_SEED=%llu STF_RANDOM_COUNT=1\n",
                    (unsigned long long)trial.dice.seed);
    return fixture_teardown(state);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(parallel_loops_compile),
        cmocka_unit_test_setup_teardown(programs_match_the_interpreter, fixture_setup_bare,
                                        name_failed_seed),
    };
    RUN_SUITE(argc, argv, tests);
}
