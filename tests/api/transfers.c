/* Copies, fills and uploads, and the automatic copies of data with strides: each writes every
 * element and nothing between them. */
#include "steps.h"

#include "support/mix.h"

enum { GAP = 0x5a, MARGIN = 8, ROOM = 64 * 1024 };

/* Memory that is all GAP at first, with a datum somewhere in it. */
struct patch {
    unsigned char *memory;
    size_t offset;
    struct mix_layout layout;
    size_t size; /* of the elements alone */
    stf_data data;
};

static const stf_shape shapes[] = {
    {1, 4, {3, 2, 4, 2}, {0}, {0}},
    {1, 4, {3, 2, 4, 2}, {16, 8, 2, 1}, {0}},
    {1, 4, {3, 2, 4, 2}, {1, 4, 9, 40}, {0}},
    {1, 4, {3, 2, 4, 2}, {5, 2, 31, 15}, {0}},
};

static unsigned char gaps[ROOM];
static unsigned char pattern[ROOM];
static unsigned char expected[ROOM];
static unsigned char found[ROOM];

static struct patch wrap_patch(stf_context *ctx, unsigned char *memory, size_t offset,
                               stf_shape shape, size_t element_size) {
    memset(gaps, GAP, ROOM);
    copy_memory(memory, gaps, ROOM);
    shape.element_size = element_size;
    struct patch patch = {memory, offset, {.element_size = (uint32_t)element_size}, 0, {0}};
    patch.data = stf_data_wrap_shape(ctx, memory + offset, shape);
    assert_ok(ctx, stf_data_get_shape(ctx, patch.data, &shape));
    for (int d = 0; d < STF_MAX_RANK; d++) {
        patch.layout.extent[d] = (uint32_t)shape.extent[d];
        patch.layout.stride[d] = (uint32_t)shape.stride[d];
    }
    patch.size = stf_shape_count(&shape) * element_size;
    return patch;
}

/* Sets `pattern` to bytes that repeat after `period`, and that differ from the last call's. */
static void new_pattern(size_t period) {
    static size_t calls;
    calls++;
    for (size_t i = 0; i < ROOM; i++)
        pattern[i] = (unsigned char)(i % period % 251 + calls);
}

/* Destroys the datum. Its elements, in order, must be `pattern`. */
static void check_patch(stf_context *ctx, const struct patch *patch) {
    const size_t element_size = patch->layout.element_size;
    destroy(ctx, patch->data);
    memset(expected, GAP, ROOM);
    for (uint32_t i = 0; i < mix_count(&patch->layout); i++)
        memcpy(expected + patch->offset + mix_offset(&patch->layout, i), pattern + i * element_size,
               element_size);
    copy_memory(found, patch->memory, ROOM);
    assert_true(memcmp(found, expected, ROOM) == 0);
}

static void fill_takes_any_element_size_layout_and_alignment(void **state) {
    static const size_t sizes[] = {1, 2, 3, 4, 8, 12, 256, 257};
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        unsigned char *memory = fixture_alloc(f, kind, ROOM);
        for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(shapes) * 2; i++) {
            const size_t size = sizes[i / 2 / COUNT_OF(shapes)];
            const struct patch target =
                wrap_patch(f->ctx, memory, MARGIN + i % 2, shapes[i / 2 % COUNT_OF(shapes)], size);
            new_pattern(size);
            assert_ok(f->ctx, stf_fill(f->ctx, target.data, stf_value_bytes(pattern, size)));
            check_patch(f->ctx, &target);
        }
    }
}

static void upload_takes_any_size_and_layout_and_copies_its_bytes_at_once(void **state) {
    static const size_t sizes[] = {1, 4, 5, 6, 64};
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        unsigned char *memory = fixture_alloc(f, kind, ROOM);
        for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(shapes); i++) {
            const struct patch target = wrap_patch(
                f->ctx, memory, MARGIN, shapes[i % COUNT_OF(shapes)], sizes[i / COUNT_OF(shapes)]);
            new_pattern(ROOM);
            memcpy(found, pattern, target.size);
            assert_ok(f->ctx, stf_upload(f->ctx, target.data, found, target.size));
            memset(found, 0, target.size);
            check_patch(f->ctx, &target);
        }
    }
}

static void uploads_up_to_256_bytes_share_one_structure(void **state) {
    struct fixture *f = *state;
    unsigned char *memory = fixture_alloc(f, MEMORY_PAGEABLE, ROOM);
    for (size_t size = 250; size <= 258; size++) {
        const struct patch target = wrap_patch(f->ctx, memory, 0, stf_shape_1d(size, 1), 1);
        new_pattern(ROOM);
        assert_ok(f->ctx, stf_upload(f->ctx, target.data, pattern, size));
        assert_int_equal(submit_hits(f->ctx), size > 250 && size <= 256);
        check_patch(f->ctx, &target);
    }
}

static void check_copies(stf_context *ctx, unsigned char *to, unsigned char *from, size_t size) {
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(shapes); i++) {
        const struct patch target = wrap_patch(ctx, to, MARGIN, shapes[i % COUNT_OF(shapes)], size);
        const struct patch source = wrap_patch(ctx, from, 0, shapes[i / COUNT_OF(shapes)], size);
        new_pattern(ROOM);
        assert_ok(ctx, stf_upload(ctx, source.data, pattern, source.size));
        assert_ok(ctx, stf_copy(ctx, target.data, source.data));
        assert_ok(ctx, stf_data_read(ctx, target.data, found, target.size));
        assert_memory_equal(found, pattern, target.size);
        check_patch(ctx, &target);
        check_patch(ctx, &source);
    }
}

static void copy_goes_between_any_layouts_and_kinds_of_memory(void **state) {
    static const size_t sizes[] = {3, 4, 16};
    struct fixture *f = *state;
    for (enum memory_kind to = 0; to < wrappable_kinds(); to++)
        for (enum memory_kind from = 0; from < wrappable_kinds(); from++)
            check_copies(f->ctx, fixture_alloc(f, to, ROOM), fixture_alloc(f, from, ROOM),
                         sizes[(to + from) % COUNT_OF(sizes)]);
}

static void copy_reshapes_packed_data_and_leaves_itself_alone(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data matrix = stf_data_create_shape(ctx, stf_shape_2d(N / 4, 4, WORD));
    assert_ok(ctx, stf_copy(ctx, matrix, create_ramp(ctx, N, 3)));
    assert_ok(ctx, stf_copy(ctx, matrix, matrix));
    assert_ramp(ctx, matrix, 3, 1);
}

static void a_large_fill_and_copy_reach_the_last_element(void **state) {
    enum { COUNT = 1200001 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data spaced = stf_data_create_shape(ctx, ((stf_shape){WORD, 1, {COUNT}, {2}, {0}}));
    stf_data packed = create_words(ctx, COUNT);
    assert_ok(ctx, stf_fill(ctx, spaced, stf_value(uint32_t, 7)));
    assert_ok(ctx, stf_copy(ctx, packed, spaced));
    assert_ramp(ctx, packed, 7, 0);
}

/* The kernel numbers the whole span, so each element shows where the kernel saw it. */
static void every_copy_of_a_datum_keeps_its_strides(void **state) {
    enum { WIDTH = 3, PITCH = 5, ROWS = 4, SPAN = PITCH * (ROWS - 1) + WIDTH };
    struct fixture *f = *state;
    const stf_shape shape = {WORD, 2, {WIDTH, ROWS}, {1, PITCH}, {0}};
    stf_data x = stf_data_create_shape(f->ctx, shape);
    stf_view view;
    assert_ok(f->ctx, stf_kernel(f->ctx, k_iota, stf_grid(1, 32), stf_value(size_t, SPAN),
                                 stf_value(uint32_t, 0), stf_out(x)));
    assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_in(x), &view));
    assert_int_equal(view.shape.stride[1], PITCH);
    for (size_t row = 0; row < ROWS; row++)
        assert_memory_ramp((uint32_t *)view.ptr + row * PITCH, WIDTH, (uint32_t)(row * PITCH), 1);
}

static int add_with_stride(const stf_host_call *call) {
    for (size_t i = 0; i < stf_host_count(call, 0); i++)
        stf_host_pointer(call, 0, uint32_t)[i * call->args[0].shape.stride[0]] += 1000;
    return 0;
}

static void interleaved_data_do_not_overwrite_each_other(void **state) {
    enum { FIELDS = 3 };
    struct fixture *f = *state;
    const stf_shape field = {WORD, 1, {N}, {FIELDS}, {0}};
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, FIELDS * N, 0);
        stf_data fields[FIELDS];
        for (size_t i = 0; i < FIELDS; i++)
            fields[i] = stf_data_wrap_shape(f->ctx, memory + i, field);

        /* Each field gains 1000: on the host, on the device, and on both. */
        stf_data scratch = create_words(f->ctx, N);
        assert_ok(f->ctx, stf_host(f->ctx, add_with_stride, stf_inout(fields[0])));
        for (uint32_t i = 1; i < FIELDS; i++) {
            assert_ok(f->ctx, stf_copy(f->ctx, scratch, fields[i]));
            add(f->ctx, scratch, i == 1 ? 1000 : 0);
            assert_ok(f->ctx, stf_copy(f->ctx, fields[i], scratch));
        }
        assert_ok(f->ctx, stf_host(f->ctx, add_with_stride, stf_inout(fields[2])));
        for (size_t i = 0; i < FIELDS; i++)
            destroy(f->ctx, fields[i]);
        assert_memory_ramp(memory, FIELDS * N, 1000, 1);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(fill_takes_any_element_size_layout_and_alignment),
        TEST(upload_takes_any_size_and_layout_and_copies_its_bytes_at_once),
        TEST(uploads_up_to_256_bytes_share_one_structure),
        TEST(copy_goes_between_any_layouts_and_kinds_of_memory),
        TEST(copy_reshapes_packed_data_and_leaves_itself_alone),
        TEST(a_large_fill_and_copy_reach_the_last_element),
        TEST(every_copy_of_a_datum_keeps_its_strides),
        TEST(interleaved_data_do_not_overwrite_each_other),
    };
    RUN_SUITE(argc, argv, tests);
}
