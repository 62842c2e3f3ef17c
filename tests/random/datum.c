#include "datum.h"

#include <stdlib.h>
#include <string.h>

struct datum *datum_new(const struct recipe *recipe, const struct family *family) {
    stf_shape shape = stf_shape_1d(0, 1);
    if (recipe->kind != STF_DATA_TOKEN)
        shape = shape_of(family, &recipe->arrangement);
    struct mix_layout layout = layout_of(&shape);
    size_t size = layout_bytes(&layout);
    struct datum *datum = calloc(1, sizeof *datum + 3 * size);
    if (!datum)
        abort();
    datum->recipe = *recipe;
    datum->family = *family;
    datum->shape = shape;
    datum->layout = layout;
    datum->specified = datum->contents + size;
    datum->promised = datum->specified + size;
    memset(datum->specified, recipe->kind == STF_DATA_WRAPPED, 2 * size);
    return datum;
}

static void narrow_to_tile(stf_context *ctx, struct part *part, const unsigned *pieces,
                           unsigned number) {
    const struct datum *datum = part->datum;
    size_t sizes[STF_MAX_RANK];
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        sizes[d] = pieces[d] > 1 ? (datum->layout.extent[d] - 1) / pieces[d] + 1 : 0;
    stf_tiles tiles = stf_data_split(ctx, datum->handle, sizes[0], sizes[1], sizes[2], sizes[3]);

    size_t at[STF_MAX_RANK];
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        uint32_t extent = datum->layout.extent[d];
        uint32_t size = sizes[d] ? (uint32_t)sizes[d] : extent;
        uint32_t count = (extent - 1) / size + 1;
        assert_int_equal(tiles.count[d], count);
        at[d] = number % count;
        number /= count;
        uint32_t origin = part->origin[d] = (uint32_t)at[d] * size;
        part->layout.extent[d] = part->model_layout.extent[d] =
            extent - origin < size ? extent - origin : size;
        part->offset += (size_t)origin * part->layout.stride[d] * part->layout.element_size;
        part->model_offset +=
            (size_t)origin * part->model_layout.stride[d] * part->layout.element_size;
    }
    part->handle = stf_tile(ctx, tiles, at[0], at[1], at[2], at[3]);
    if (stf_data_is_null(part->handle))
        fail_msg("a tile was refused: %s", stf_error_message(ctx));
}

struct part part_of(stf_context *ctx, struct datum *datum, const struct operand *operand) {
    struct part part = {.datum = datum,
                        .handle = datum->handle,
                        .is_tile = operand->split != 0 && mix_count(&datum->layout) != 0,
                        .layout = datum->layout,
                        .model_layout = layout_packed(datum->layout)};
    if (part.is_tile) {
        narrow_to_tile(ctx, &part, datum->family.pieces[operand->split - 1], operand->tile);
        datum->latest_tile = part.handle;
    }
    return part;
}

bool parts_overlap(const struct part *a, const struct part *b) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        if (a->origin[d] >= b->origin[d] + b->layout.extent[d] ||
            b->origin[d] >= a->origin[d] + a->layout.extent[d])
            return false;
    return a->datum == b->datum;
}

bool part_is(const struct part *part, const unsigned char *flags) {
    if (!memchr(flags, false, layout_bytes(&part->datum->layout)))
        return true;
    for (uint32_t i = 0; i < mix_count(&part->layout); i++)
        if (!flags[part->model_offset + mix_offset(&part->model_layout, i)])
            return false;
    return true;
}

void part_mark(const struct part *part, unsigned char *flags) {
    if (!part_is(part, flags))
        layout_set(&part->model_layout, flags + part->model_offset, true);
}

void part_overwritten(const struct part *part) {
    part_mark(part, part->datum->specified);
    part_mark(part, part->datum->promised);
    part->datum->ever_written = true;
}

stf_arg_kind part_legal_mode(const struct part *part, stf_arg_kind wanted) {
    bool readable = part_is(part, part->datum->promised);
    if (!datum_is_writable(part->datum))
        return readable ? STF_ARG_IN : (stf_arg_kind)0;
    return readable ? wanted : STF_ARG_OUT;
}
