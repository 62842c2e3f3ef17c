#include "life.h"

#include "random/dice.h"

enum { RECORDED_AMOUNT = 2, MAX_TEMPORARIES = 8 };

/* The reference's side of the running life. It is too large to clear for each. */
static struct {
    struct statement statements[128]; /* first those that recordings keep, then the pending ones */
    size_t kept_count, count;
    unsigned char arrays[MAX_ARRAYS][2 * N * WORD];
    unsigned char temporaries[MAX_TEMPORARIES][N * WORD];
    size_t temporary_count;
} reference;

void intend(const struct statement *s) {
    assert_true(reference.count < COUNT_OF(reference.statements));
    reference.statements[reference.count++] = *s;
}

/* The list is valid until the next statement, unless it is kept. */
static struct statements take_pending(void) {
    const struct statement *all = reference.statements;
    const struct statements pending = {all + reference.kept_count, all + reference.count};
    reference.count = reference.kept_count;
    return pending;
}

stf_status perform(struct life *life, const struct statement *s) {
    const stf_status status = s->kind->record(life->ctx, s);
    if (life->params.execution == STF_EXECUTE_AUTOMATIC && life->ctx &&
        counters_of(life->ctx).epochs != life->epochs) { /* it has submitted those before */
        life->epochs++;
        expect(life, take_pending());
    }
    intend(s);
    return status;
}

static bool has_had(const struct array *array, uint64_t digest) {
    for (size_t i = 0; i < array->version_count; i++)
        if (array->versions[i] == digest)
            return true;
    return false;
}

static void note_version(struct array *array) {
    const uint64_t digest = mix_read(0, &array->expected.layout, array->expected.bytes);
    assert_true(array->version_count < MAX_VERSIONS);
    if (!has_had(array, digest))
        array->versions[array->version_count++] = digest;
}

void expect(struct life *life, struct statements list) {
    reference_run(list, NULL);
    for (size_t i = 0; i < life->array_count; i++)
        if (life->arrays[i].memory)
            note_version(&life->arrays[i]);
}

static struct operand words_operand(stf_data data, struct elements elements) {
    return (struct operand){STF_ARG_INOUT, .arg = stf_inout(data), .part = elements, .rank = 1};
}

struct operand operand_of(const struct array *array) {
    return words_operand(array->data, array->expected);
}

struct operand create_temporary(struct life *life, size_t count) {
    const stf_shape shape = stf_shape_1d(count, WORD);
    unsigned char *bytes = reference.temporaries[reference.temporary_count++ % MAX_TEMPORARIES];
    return words_operand(stf_data_create_shape(life->ctx, shape),
                         (struct elements){bytes, NULL, layout_of(&shape)});
}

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
    const struct mix_layout packed = layout_packed(array->expected.layout);
    const char *mismatch = elements_mismatch(&array->expected, words, &packed);
    if (mismatch)
        fail_msg("array %td: %s", array - life->arrays, mismatch);
    return status;
}

/* Gives owned data the array's contents. */
static stf_status write_contents(const struct life *life, const struct array *array,
                                 stf_data data) {
    const struct mix_layout packed = layout_packed(array->expected.layout);
    stf_view view;
    const stf_status status = stf_data_acquire(life->ctx, stf_out(data), &view);
    if (status != STF_OK)
        return status;
    layout_copy(view.ptr, &packed, array->expected.bytes, &array->expected.layout);
    return stf_data_release(life->ctx, data);
}

static void recover(struct life *life) {
    for (struct array *array = life->arrays; array < life->arrays + life->array_count; array++) {
        if (stf_data_is_null(array->data) || array->frozen)
            continue;
        if (array->in_doubt)
            array->unwritten = read_array(life, array) != STF_OK;
        if (array->unwritten) {
            assert_status(life->ctx, read_array(life, array), STF_ERROR_NEVER_WRITTEN);
            const stf_data spare = create_words(life->ctx, N);
            assert_ok(life->ctx, write_contents(life, array, spare));
            assert_ok(life->ctx, stf_copy(life->ctx, array->data, spare));
            destroy(life->ctx, spare);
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
    return life->params.execution == STF_EXECUTE_EAGER ||
           life->params.execution == STF_EXECUTE_BLOCKING;
}

static bool ran_in_part(const struct life *life, stf_status status) {
    return status != STF_OK && life->log->count != life->errors_seen &&
           strstr(life->log->message, "ran in part");
}

static void record_moves(struct life *life, move *const *moves, uint32_t amount) {
    for (size_t i = 0; moves[i]; i++) {
        struct array *array = target_of(life, i);
        const stf_status status = moves[i](life, operand_of(array), amount);
        if (!is_eager(life))
            continue;
        const struct statements statements = take_pending();
        if (status == STF_OK)
            expect(life, statements);
        array->in_doubt |= ran_in_part(life, status);
    }
}

/* Takes the status of the call that launched the moves, and returns whether to launch again. */
static bool settle_epoch(struct life *life, move *const *moves, struct statements statements,
                         stf_status status) {
    const bool only_watching_failed =
        status == STF_ERROR_FILE || strstr(stf_error_message(life->ctx), "watching epoch");
    const bool earlier_task_failed = status == STF_ERROR_HOST_TASK && life->has_background_tasks;
    const bool ran = status == STF_OK || only_watching_failed || earlier_task_failed;
    if (ran)
        expect(life, statements);
    life->epochs = life->ctx ? counters_of(life->ctx).epochs : 0;
    if (life->is_all_or_nothing && ran_in_part(life, status) &&
        life->trial->failure != CUDA_BROKEN && life->trial->failure != DEVICE_FAULT)
        fail_msg("an epoch must run whole or not at all: %s", life->log->message);
    for (size_t i = 0; moves[i] && !is_eager(life); i++)
        target_of(life, i)->unwritten |= ran_in_part(life, status);
    return must_repeat(life, status) && !ran;
}

void run_epoch(struct life *life, move *const *moves, uint32_t amount) {
    do
        record_moves(life, moves, amount);
    while (settle_epoch(life, moves, take_pending(), stf_submit(life->ctx)));
}

void discard_epoch(struct life *life, move *const *moves, uint32_t amount) {
    record_moves(life, moves, amount);
    (void)take_pending();
    /* The discard takes a refusal with it, so no later call reports that. */
    if (life->log->count != life->errors_seen)
        (void)take_status(life, stf_error_status(life->ctx));
    const stf_status status = stf_discard(life->ctx);
    assert_true(status == STF_OK || !life->ctx);
}

/* The caller's own calls fail only after a fault. */
static stf_status export_pending(struct life *life, cudaStream_t captured, cudaGraph_t *graph,
                                 stf_export *exported) {
    if (!captured)
        return stf_submit_to_graph(life->ctx, graph, exported);
    pause_failures(life);
    const bool has_begun =
        cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal) == cudaSuccess;
    resume_failures(life);
    const stf_status status = stf_submit_to_capture(life->ctx, captured, exported);
    pause_failures(life);
    size_t nodes = 0;
    if (!has_begun || cudaStreamEndCapture(captured, graph) != cudaSuccess) {
        assert_true(status != STF_OK || sim_has_faulted());
        *graph = NULL;
    } else if (status != STF_OK) { /* no part of the epoch may be left to launch */
        assert_true(cudaGraphGetNodes(*graph, NULL, &nodes) != cudaSuccess || nodes == 0);
        (void)cudaGraphDestroy(*graph);
        *graph = NULL;
    }
    (void)cudaGetLastError();
    resume_failures(life);
    return status;
}

static void launch_twice(struct life *life, cudaGraph_t graph, struct statements statements) {
    cudaGraphExec_t instance = NULL;
    pause_failures(life);
    if (cudaGraphInstantiate(&instance, graph, 0) == cudaSuccess) {
        for (int i = 0; i < 2; i++) {
            assert_cuda(cudaGraphLaunch(instance, life->stream));
            expect(life, statements);
        }
        assert_cuda(cudaGraphExecDestroy(instance));
    }
    assert_true(instance || sim_has_faulted());
    (void)cudaGraphDestroy(graph);
    resume_failures(life);
}

void export_epoch(struct life *life, move *const *moves, cudaStream_t captured) {
    stf_export exported = {0};
    for (bool repeats = true; repeats;) {
        cudaGraph_t graph = NULL;
        record_moves(life, moves, RECORDED_AMOUNT);
        const struct statements statements = take_pending();
        const stf_status status = export_pending(life, captured, &graph, &exported);
        if (graph)
            launch_twice(life, graph, statements);
        if (status != STF_OK) {
            assert_true(!graph && exported.context_ == 0);
            (void)stf_discard(life->ctx); /* a check that fails leaves the epoch pending */
        }
        repeats = must_repeat(life, status);
    }
    for (size_t i = 0; i < life->array_count; i++)
        life->arrays[i].frozen = true;
    ATTEMPT(life, stf_export_release(life->ctx, exported, life->stream));
    for (size_t i = 0; i < life->array_count; i++)
        life->arrays[i].frozen = false;
}

static stf_status keep(struct life *life, struct recording *recording) {
    (void)stf_recording_begin(life->ctx);
    record_moves(life, recording->moves, RECORDED_AMOUNT);
    recording->statements = take_pending();
    return stf_recording_end(life->ctx, &recording->handle);
}

struct recording record_recording(struct life *life, move *const *moves) {
    struct recording recording = {.moves = moves};
    ATTEMPT(life, keep(life, &recording));
    reference.kept_count = reference.count =
        (size_t)(recording.statements.end - reference.statements);
    return recording;
}

void launch_recording(struct life *life, struct recording recording) {
    while (settle_epoch(life, recording.moves, recording.statements,
                        stf_recording_launch(life->ctx, recording.handle)))
        continue;
}

static stf_status declare(const struct life *life, const struct array *array, stf_shape shape,
                          stf_data *data) {
    *data = array->memory ? stf_data_wrap_shape(life->ctx, array->memory, shape)
                          : stf_data_create(life->ctx, N, WORD);
    return status_of_handle(life, *data);
}

static stf_status write_first(const struct life *life, struct array *array, stf_data data) {
    const stf_status status = write_contents(life, array, data);
    array->unwritten = status != STF_OK;
    return status;
}

/* Between the array's memory and the host's, gaps included. */
static void transfer(const struct life *life, const struct array *array, void *to,
                     const void *from) {
    const bool was_armed = disarm(life->trial);
    if (array->kind == MEMORY_DEVICE)
        copy_memory(to, from, sizeof *reference.arrays);
    else
        memcpy(to, from, sizeof *reference.arrays);
    if (was_armed)
        arm(life->trial);
}

struct array *add_array(struct life *life, int kind, size_t stride) {
    assert_true(life->array_count < MAX_ARRAYS && stride <= 2);
    stf_shape shape = stf_shape_1d(N, WORD);
    shape.stride[0] = stride;
    unsigned char *bytes = reference.arrays[life->array_count];
    struct array *array = &life->arrays[life->array_count++];
    *array = (struct array){.kind = kind, .expected = {bytes, NULL, layout_of(&shape)}};
    random_bytes(bytes, sizeof *reference.arrays, life->array_count);
    note_version(array);
    stf_data data = {0};
    if (life->has_failed && is_lasting(life))
        return array;
    if (kind != OWNED && (kind == MEMORY_PAGEABLE || !sim_has_faulted())) {
        const bool was_armed = disarm(life->trial);
        array->memory = fixture_alloc(life->trial->f, kind, sizeof *reference.arrays);
        if (was_armed)
            arm(life->trial);
        transfer(life, array, array->memory, bytes);
    }
    ATTEMPT(life, declare(life, array, shape, &data));
    if (!array->memory)
        ATTEMPT(life, write_first(life, array, data));
    array->data = data;
    return array;
}

/* Whether wrapped memory has the latest contents. If not, it must have some earlier ones,
 * whole, unless it is pinned: host tasks work on its tiles in place. */
static bool is_written_back(struct life *life, const struct array *array) {
    uint32_t words[2 * N];
    if (!array->memory || array->unwritten || array->in_doubt ||
        (stf_data_is_null(array->data) && !array->departs) ||
        (array->kind == MEMORY_DEVICE && sim_has_faulted()))
        return true;
    const struct mix_layout *layout = &array->expected.layout;
    transfer(life, array, words, array->memory);
    const bool is_latest = !elements_mismatch(&array->expected, words, layout);
    assert_true(is_latest || has_had(array, mix_read(0, layout, (unsigned char *)words)) ||
                array->kind == MEMORY_PINNED || is_lasting(life));
    layout_copy(words, layout, array->expected.bytes, layout); /* which leaves the gaps */
    assert_memory_equal(words, array->expected.bytes, sizeof words);
    return is_latest;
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
    life->epochs = 0;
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
    reference.kept_count = reference.count = 0;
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
