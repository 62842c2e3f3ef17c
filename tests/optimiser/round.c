#include "round.h"

#include <string.h>

static stf_data declare(struct round *round, struct fixture *f, unsigned number) {
    const struct datum *datum = &round->model.program->data[number];
    const stf_view *contents = &round->model.data[number];
    const size_t span = span_of(&contents->shape);
    if (!datum->owned) {
        round->wrapped[number] =
            fixture_alloc(f, world_has_cuda() ? datum->memory : MEMORY_PAGEABLE, span);
        copy_memory(round->wrapped[number], contents->ptr, span);
        return stf_data_wrap_shape(f->ctx, round->wrapped[number], contents->shape);
    }
    const stf_data data = stf_data_create_shape(f->ctx, contents->shape);
    stf_view view;
    assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_out(data), &view));
    memcpy(view.ptr, contents->ptr, span);
    assert_ok(f->ctx, stf_data_release(f->ctx, data));
    return data;
}

void round_begin(struct round *round, struct fixture *f, const struct program *program,
                 struct geometry geometry) {
    *round = (struct round){
        .geometry = geometry,
        .model = {.program = program, .geometry = &round->geometry},
        .recorder = {.ctx = f->ctx, .program = program, .geometry = &round->geometry},
    };
    for (unsigned i = 0; i < program->datum_count; i++) {
        const stf_shape shape = shape_of(&geometry, &program->data[i]);
        round->model.data[i] =
            (stf_view){fixture_alloc(f, MEMORY_PAGEABLE, span_of(&shape)), shape};
    }
    for (unsigned i = 0; i < LASTING_DATA; i++) {
        const stf_view *contents = &round->model.data[i];
        random_bytes(contents->ptr, span_of(&contents->shape), geometry.salt + i);
        round->recorder.handles[i] = declare(round, f, i);
        if (program->data[i].layout == HALO)
            assert_ok(f->ctx, stf_data_set_origin(f->ctx, round->recorder.handles[i], -1,
                                                  program->data[i].rank == 2 ? -1 : 0, 0, 0));
    }
}

/* Returns the position of the first element that differs, or the number of elements. */
static size_t first_difference(const stf_view *a, const stf_view *b) {
    const size_t width = a->shape.extent[0];
    for (size_t j = 0; j < a->shape.extent[1]; j++)
        for (size_t i = 0; i < width; i++)
            if (memcmp(element_of(a, i, j), element_of(b, i, j), a->shape.element_size))
                return j * width + i;
    return stf_shape_count(&a->shape);
}

static void check_data(const struct round *round, unsigned epoch) {
    stf_context *ctx = round->recorder.ctx;
    for (unsigned i = 0; i < LASTING_DATA; i++) {
        stf_view found;
        assert_ok(ctx, stf_data_acquire(ctx, stf_in(round->recorder.handles[i]), &found));
        const size_t position = first_difference(&found, &round->model.data[i]);
        assert_ok(ctx, stf_data_release(ctx, round->recorder.handles[i]));
        if (position != stf_shape_count(&found.shape))
            fail_msg("element %zu of d%u is wrong after epoch %u", position, i, epoch);
    }
}

void round_run(struct round *round, bool checks_epochs) {
    const struct epoch *epochs = round->model.program->epochs;
    for (unsigned i = 0; i < EPOCHS; i++) {
        record_epoch(&round->recorder, &epochs[i]);
        assert_ok(round->recorder.ctx, stf_submit(round->recorder.ctx));
        model_run(&round->model, &epochs[i]);
        if (checks_epochs)
            check_data(round, i);
    }
    round->geometry.salt++;
    round->geometry.swapped = !round->geometry.swapped;
}

static void check_gaps(const struct round *round, unsigned number) {
    const stf_view *expected = &round->model.data[number];
    const size_t span = span_of(&expected->shape);
    void *found = test_malloc(span);
    copy_memory(found, round->wrapped[number], span);
    const bool differs = memcmp(found, expected->ptr, span) != 0;
    test_free(found);
    if (differs)
        fail_msg("the memory that d%u wrapped is wrong", number);
}

void round_end(struct round *round) {
    check_data(round, EPOCHS - 1);
    for (unsigned i = 0; i < LASTING_DATA; i++) {
        assert_ok(round->recorder.ctx,
                  stf_data_destroy(round->recorder.ctx, round->recorder.handles[i]));
        if (round->wrapped[i])
            check_gaps(round, i);
    }
}
