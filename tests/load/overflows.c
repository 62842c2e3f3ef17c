/* Limits that take more memory to reach than a test can have. These tests set the engine's counts
 * to where such a program would have left them. */
#include "lib/api/context.h"
#include "lib/ir/encoding.h"
#include "load.h"

static void an_epoch_takes_no_task_past_its_last_word(void **state) {
    const struct fixture *f = *state;
    const stf_arg token = stf_in(stf_data_token(f->ctx));
    f->ctx->recorder.epoch.key.size = (STFI_MAX_TASK_WORDS - 1) * sizeof(uint32_t);
    assert_status(f->ctx, record_nothing(f->ctx, &token, 1), STF_ERROR_TOO_LARGE);
    assert_message(f->ctx, "under 2^27 tasks and arguments");
    assert_status(f->ctx, stf_submit(f->ctx), STF_ERROR_TOO_LARGE);
}

static void labels_stay_within_their_offsets(void **state) {
    const struct fixture *f = *state;
    f->ctx->recorder.epoch.labels.size = UINT32_MAX - 3;
    assert_ok(f->ctx, stf_label_next_task(f->ctx, "abc"));
    assert_status(f->ctx, record_nothing(f->ctx, NULL, 0), STF_ERROR_TOO_LARGE);
    assert_message(f->ctx, "labels must take under 4 GiB");
    assert_status(f->ctx, stf_submit(f->ctx), STF_ERROR_TOO_LARGE);
}

static void the_number_of_data_stays_out_of_the_keys_flags(void **state) {
    const struct fixture *f = *state;
    struct stfi_epoch epoch = {.used.size = STFI_KEY_MULTI_DEVICE * sizeof(uint32_t)};
    struct stfi_job job = {0};
    assert_int_equal(stfi_epoch_seal(&epoch, &f->ctx->storage, NULL, &job), STF_ERROR_TOO_LARGE);
    assert_contains(f->ctx->error.message, "under 2^28 data");
}

static void a_plan_takes_no_access_past_its_last(void **state) {
    (void)state;
    const size_t size = STFI_MAX_ACCESSES * sizeof(struct stfi_access);
    struct stfi_buffer accesses = {.size = size, .capacity = size};
    assert_int_equal(stfi_accesses_add(&accesses, (struct stfi_access){0}), STF_ERROR_TOO_LARGE);
    assert_int_equal(accesses.size, size);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(an_epoch_takes_no_task_past_its_last_word),
        TEST(labels_stay_within_their_offsets),
        TEST(the_number_of_data_stays_out_of_the_keys_flags),
        BARE_TEST(a_plan_takes_no_access_past_its_last),
    };
    RUN_SUITE(argc, argv, tests);
}
