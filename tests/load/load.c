#include "load.h"

#include "random/dice.h"

bool load_is_full(void) {
    return world_setting("STF_LOAD_FULL", 0) != 0;
}

void enlarge_devices(void) {
#if TEST_SIM
    sim_settings()->device_bytes = (size_t)64 << 30;
#endif
}

static int64_t base_bytes, most_bytes;

static int64_t heap_bytes(void) {
#if TEST_SIM
    return heap_usage().bytes;
#else
    return 0;
#endif
}

void note_heap(void) {
    most_bytes = heap_bytes() > most_bytes ? heap_bytes() : most_bytes;
}

int64_t take_heap_growth(void) {
    const int64_t growth = most_bytes - base_bytes;
    most_bytes = base_bytes = heap_bytes();
    return growth;
}

const size_t *in_order(struct fixture *f, size_t n, enum order order, uint64_t seed) {
    size_t *numbers = fixture_alloc(f, MEMORY_PAGEABLE, n * sizeof *numbers);
    struct dice dice = {seed, 0};
    for (size_t i = 0; i < n; i++) {
        const size_t other = order == SHUFFLED ? dice_below(&dice, (unsigned)i + 1) : i;
        numbers[i] = numbers[other];
        if (order == FROM_BOTH_ENDS)
            numbers[other] = i % 2 == 0 ? i / 2 : n - 1 - i / 2;
        else
            numbers[other] = order == DESCENDING ? n - 1 - i : i;
    }
    return numbers;
}

stf_data *alloc_handles(struct fixture *f, size_t n) {
    return fixture_alloc(f, MEMORY_PAGEABLE, n * sizeof(stf_data));
}

stf_data *wrap_each_word(struct fixture *f, uint32_t *memory, size_t n) {
    stf_data *data = alloc_handles(f, n);
    for (size_t i = 0; i < n; i++)
        data[i] = wrap_words(f->ctx, memory + i, 1);
    return data;
}

stf_tiles create_cells(stf_context *ctx, size_t n) {
    const stf_tiles cells = stf_data_split(ctx, create_ramp(ctx, n, 0), 1, 0, 0, 0);
    assert_int_equal(cells.count[0], n);
    return cells;
}

stf_data cell(stf_context *ctx, stf_tiles cells, size_t i) {
    return tile_at(ctx, cells, i, 0);
}

stf_status record_nothing(stf_context *ctx, const stf_arg *args, size_t count) {
    const stf_kernel_params params = {.function = k_nothing, .launch = stf_grid(1, 1)};
    return stf_record_kernel(ctx, &params, args, count);
}
