#include "life.h"

enum { RECORDED_AMOUNT = 2 };

static bool is_lasting(const struct life *life) {
    return LASTING_FAILURES >> life->trial->failure & 1;
}

void pause_failures(struct life *life) {
    disarm(life->trial);
}

void resume_failures(struct life *life) {
    if (!life->has_failed || is_lasting(life))
        arm(life->trial);
}

/* The first error must be the injected one. Those after it follow from a lasting failure. */
static void check_report(struct life *life, stf_status status) {
    const struct trial *trial = life->trial;
    const char *message = life->log->message;
    if (!trial->fired || (life->has_failed && !is_lasting(life)))
        fail_msg("%s, with nothing to cause it: %s", stf_status_text(status), message);
    if (life->has_failed)
        return;
    assert_true(life->log->count > life->errors_seen);
    if (status == STF_ERROR_STREAM_TASK && trial->victim && strstr(trial->victim, "cuda"))
        return; /* the victim was one of the function's own calls */
    if (status == STF_ERROR_OUT_OF_MEMORY && life->allocator_refused)
        return;
    /* These two pass on a cause: why a handle is null, or why a launch on the host did not run. */
    if (status != STF_ERROR_INVALID_HANDLE && status != STF_ERROR_HOST_TASK)
        assert_status(life->ctx, status, expected_status(trial));
    assert_names_cause(trial, message);
}

/* Returns whether this is the report of a passing failure, which is then lifted. */
static bool take_status(struct life *life, stf_status status) {
    if (status != STF_OK)
        check_report(life, status);
    else if (life->log->count != life->errors_seen && !life->has_failed)
        fail_msg("a call succeeded after this was reported: %s", life->log->message);
    life->errors_seen = life->log->count;
    life->has_failed |= status != STF_OK;

    if (status == STF_OK || is_lasting(life))
        return false;
    disarm(life->trial);
    return true;
}

static stf_status read_array(struct life *life, struct array *array) {
    uint32_t words[N];
    const stf_status status = stf_data_read(life->ctx, array->data, words, sizeof words);
    if (status != STF_OK)
        return status;
    assert_false(array->unwritten);
    for (uint32_t i = 0; i < N; i++)
        assert_int_equal(words[i], array->first + i);
    return status;
}

static void recover(struct life *life) {
    for (struct array *array = life->arrays; array < life->arrays + life->array_count; array++) {
        if (stf_data_is_null(array->data) || array->frozen)
            continue;
        if (array->in_doubt)
            array->unwritten = read_array(life, array) != STF_OK;
        if (array->unwritten) {
            assert_status(life->ctx, read_array(life, array), STF_ERROR_NEVER_WRITTEN);
            const stf_data ramp = create_ramp(life->ctx, N, array->first);
            assert_ok(life->ctx, stf_copy(life->ctx, array->data, ramp));
            destroy(life->ctx, ramp);
            submit(life->ctx);
        }
        array->unwritten = array->in_doubt = false;
        if (life->trial->nth % 2) /* reading moves data, so half the cases go on without it */
            assert_ok(life->ctx, read_array(life, array));
    }
    life->errors_seen = life->log->count;
}

bool must_repeat(struct life *life, stf_status status) {
    const bool repeats = take_status(life, status);
    if (repeats)
        recover(life);
    return repeats;
}

void check_bare_status(const struct life *life, stf_status status) {
    if (status == STF_OK)
        return;
    assert_true(life->trial->fired);
    assert_status(NULL, status, expected_status(life->trial));
}

static stf_status status_of_handle(const struct life *life, stf_data handle) {
    return stf_data_is_null(handle) ? stf_error_status(life->ctx) : STF_OK;
}

void read_arrays(struct life *life) {
    for (size_t i = 0; i < life->array_count; i++)
        if (!stf_data_is_null(life->arrays[i].data))
            ATTEMPT(life, read_array(life, &life->arrays[i]));
}

static struct array *target_of(struct life *life, size_t position) {
    return &life->arrays[(life->first_target + position) % life->array_count];
}

static bool is_eager(const struct life *life) {
    return life->params.execution >= STF_EXECUTE_EAGER;
}

static bool ran_in_part(const struct life *life, stf_status status) {
    return status != STF_OK && life->log->count != life->errors_seen &&
           strstr(life->log->message, "ran in part");
}

static void record_moves(struct life *life, move *const *moves, uint32_t amount) {
    for (size_t i = 0; moves[i]; i++) {
        struct array *array = target_of(life, i);
        const stf_status status = moves[i](life, array->data, amount);
        if (is_eager(life) && status == STF_OK)
            array->first += amount;
        array->in_doubt |= is_eager(life) && ran_in_part(life, status);
    }
}

/* Takes the status of the call that launched the moves, and returns whether to launch again. */
static bool settle_epoch(struct life *life, move *const *moves, uint32_t amount,
                         stf_status status) {
    const bool only_watching_failed =
        status == STF_ERROR_FILE || strstr(stf_error_message(life->ctx), "watching epoch");
    const bool ran = status == STF_OK || only_watching_failed;
    for (size_t i = 0; moves[i] && !is_eager(life); i++) {
        target_of(life, i)->first += ran ? amount : 0;
        target_of(life, i)->unwritten |= ran_in_part(life, status);
    }
    return must_repeat(life, status) && !ran;
}

void run_epoch(struct life *life, move *const *moves, uint32_t amount) {
    do
        record_moves(life, moves, amount);
    while (settle_epoch(life, moves, amount, stf_submit(life->ctx)));
}

static stf_status keep(struct life *life, move *const *moves, stf_recording *recording) {
    (void)stf_recording_begin(life->ctx);
    record_moves(life, moves, RECORDED_AMOUNT);
    return stf_recording_end(life->ctx, recording);
}

stf_recording record_recording(struct life *life, move *const *moves) {
    stf_recording recording = {0};
    ATTEMPT(life, keep(life, moves, &recording));
    return recording;
}

void launch_recording(struct life *life, move *const *moves, stf_recording recording) {
    while (settle_epoch(life, moves, RECORDED_AMOUNT, stf_recording_launch(life->ctx, recording)))
        continue;
}

static stf_status declare(const struct life *life, const struct array *array, stf_data *data) {
    const stf_shape shape = {
        .element_size = WORD, .rank = 1, .extent = {N}, .stride = {array->stride}};
    *data = array->memory ? stf_data_wrap_shape(life->ctx, array->memory, shape)
                          : stf_data_create(life->ctx, N, WORD);
    return status_of_handle(life, *data);
}

static stf_status write_ramp(const struct life *life, struct array *array, stf_data data) {
    stf_view view;
    const stf_status status = stf_data_acquire(life->ctx, stf_out(data), &view);
    array->unwritten = status != STF_OK;
    for (uint32_t i = 0; status == STF_OK && i < N; i++)
        ((uint32_t *)view.ptr)[i] = array->first + i;
    return status == STF_OK ? stf_data_release(life->ctx, data) : status;
}

struct array *add_array(struct life *life, int kind, size_t stride) {
    assert_true(life->array_count < MAX_ARRAYS && stride <= 2);
    struct array *array = &life->arrays[life->array_count++];
    *array = (struct array){.kind = kind, .stride = stride, .first = 1000 * life->array_count};
    stf_data data = {0};
    if (life->has_failed && is_lasting(life))
        return array;
    if (kind != OWNED && (kind == MEMORY_PAGEABLE || !sim_has_faulted())) {
        uint32_t words[2 * N] = {0};
        for (uint32_t i = 0; i < N; i++)
            words[i * stride] = array->first + i;
        const bool was_armed = disarm(life->trial);
        array->memory = fixture_alloc(life->trial->f, kind, sizeof words);
        if (kind == MEMORY_DEVICE)
            copy_memory(array->memory, words, sizeof words);
        else
            memcpy(array->memory, words, sizeof words);
        if (was_armed)
            arm(life->trial);
    }
    ATTEMPT(life, declare(life, array, &data));
    if (!array->memory)
        ATTEMPT(life, write_ramp(life, array, data));
    array->data = data;
    return array;
}

/* Whether wrapped memory has the latest contents. If not, it must have some earlier ones,
 * whole, unless it is pinned: host tasks work on its tiles in place. */
static bool is_written_back(struct life *life, const struct array *array) {
    uint32_t words[2 * N];
    if (!array->memory || array->unwritten || array->in_doubt || stf_data_is_null(array->data) ||
        (array->kind == MEMORY_DEVICE && sim_has_faulted()))
        return true;
    const bool was_armed = disarm(life->trial);
    if (array->kind == MEMORY_DEVICE)
        copy_memory(words, array->memory, sizeof words);
    else
        memcpy(words, array->memory, sizeof words);
    if (was_armed)
        arm(life->trial);
    bool is_whole = true;
    for (size_t i = 0; i < N * array->stride; i++) {
        if (i % array->stride != 0)
            assert_int_equal(words[i], 0);
        else
            is_whole &= words[i] == words[0] + i / array->stride;
    }
    assert_true(is_whole || array->kind == MEMORY_PINNED || is_lasting(life));
    return is_whole && words[0] == array->first;
}

void destroy_array(struct life *life, struct array *array) {
    const stf_status status = stf_data_destroy(life->ctx, array->data);
    const bool recovers = take_status(life, status);
    assert_true(is_written_back(life, array) || status != STF_OK);
    array->data = (stf_data){0};
    if (recovers)
        recover(life);
}

void begin_context(struct life *life) {
    ATTEMPT(life, stf_context_create(&life->trial->f->ctx, &life->params));
    life->ctx = life->trial->f->ctx;
}

void begin_fusing(struct life *life) {
    const stf_optimiser_params params = {.fuse_at_once = true};
    begin_context(life);
    ATTEMPT(life, stf_optimiser_configure(life->ctx, &params));
}

void end_context(struct life *life) {
    const bool had_faulted =
        life->ctx && life->params.backend != STF_HOST_BACKEND && sim_has_faulted();
    const stf_status waited = stf_wait(life->ctx);
    if (had_faulted)
        assert_status(life->ctx, waited, STF_ERROR_DEVICE_FAULT);
    (void)must_repeat(life, waited);

    const stf_status status = fixture_destroy_context(life->trial->f);
    life->ctx = NULL;
    if (had_faulted)
        assert_status(NULL, status, STF_ERROR_DEVICE_FAULT);
    (void)take_status(life, status);
    size_t behind = 0;
    for (size_t i = 0; i < life->array_count; i++)
        behind += !is_written_back(life, &life->arrays[i]);
    if (status == STF_OK || SINGLE_FAILURES >> life->trial->failure & 1)
        assert_true(behind <= (status != STF_OK));
    life->array_count = 0;
}

void live(struct trial *trial) {
    struct life life = {.trial = trial};
    life.params = logging_params(&life.log);
    life.stream = fixture_stream(trial->f);
    life.event = fixture_event(trial->f);
    arm(trial);
    ((const struct story *)trial->subject)->tell(&life);
    disarm(trial);
    assert_null(trial->f->ctx);

    int device = -1;
    assert_cuda(cudaGetDevice(&device));
    assert_true(device == 0 || trial->failure == CUDA_BROKEN);
}
