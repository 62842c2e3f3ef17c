/* The reference for loops: the scheme of menu.h, one point at a time. */
#include "statement.h"
#include "support/world.h"

#include <string.h>

static int nearest_to_zero(const int8_t reach[2]) {
    return reach[0] > 0 ? reach[0] : reach[1] < 0 ? reach[1] : 0;
}

static bool reads_at(const struct loop_form *form, const stf_param *param, struct offset offset) {
    int sum = 0;
    int turns = 0;
    for (unsigned d = 0; d < MAX_LOOP_RANK; d++) {
        sum += offset.along[d];
        turns += offset.along[d] != nearest_to_zero(reach_along(param, d));
    }
    return (!form->is_star || turns <= 1) &&
           (form->colour == NO_COLOUR || param->kind != STF_PARAM_NEAR || sum % 2 != 0);
}

unsigned offsets_of(const struct loop_form *form, const stf_param *param,
                    struct offset offsets[MAX_OFFSETS]) {
    unsigned count = 0;
    for (int number = 0;; number++) {
        struct offset offset;
        int rest = number;
        for (unsigned d = 0; d < MAX_LOOP_RANK; d++) {
            const int width = reach_along(param, d)[1] - reach_along(param, d)[0] + 1;
            offset.along[d] = reach_along(param, d)[0] + rest % width;
            rest /= width;
        }
        if (rest != 0)
            return count;
        if (reads_at(form, param, offset)) {
            assert_true(count < MAX_OFFSETS);
            offsets[count++] = offset;
        }
    }
}

/* An operand as a loop sees it. Strides and distances are in bytes. */
struct plane {
    unsigned char *bytes, *known;
    size_t size;
    int64_t origin[MAX_LOOP_RANK], stride[MAX_LOOP_RANK], extent[MAX_LOOP_RANK];
    int64_t components, component_stride;

    /* If the loop uses it only around the point: how far from there it reads. */
    bool is_local;
    int64_t distances[MAX_OFFSETS];
    unsigned distance_count;
};

struct sweep {
    const struct statement *s;
    struct plane planes[MAX_OPERANDS];
    uint64_t totals[MAX_OPERANDS];
    bool point_known, all_known;
};

static void find_distances(struct plane *plane, const struct statement *s, const stf_param *param) {
    struct offset offsets[MAX_OFFSETS];
    plane->distance_count = offsets_of(s->loop.form, param, offsets);
    for (unsigned n = 0; n < plane->distance_count; n++) {
        if (is_shifted(s->loop.form, param))
            offsets[n].along[s->loop.form->axis] = (int)s->loop.extent[0];
        for (unsigned d = 0; d < MAX_LOOP_RANK; d++)
            plane->distances[n] += offsets[n].along[d] * plane->stride[d];
    }
}

static struct plane plane_of(const struct statement *s, unsigned position) {
    const struct loop_form *form = s->loop.form;
    const stf_param *param = &source_of(s)->params[position];
    const struct operand *operand = &s->operands[position];
    const struct mix_layout *layout = &operand->part.layout;
    const bool is_bounded = has_reach(param) || is_shifted(form, param);
    const bool is_flat = form->rank == 1 && operand->rank > 1 && !is_bounded;
    struct plane plane = {operand->part.bytes, operand->part.known, .size = layout->element_size,
                          .components = 1, .is_local = is_bounded || is_per_element(param)};
    for (unsigned d = 0; d < MAX_LOOP_RANK; d++) {
        plane.origin[d] = d < form->rank && !is_flat ? operand->origin[d] : 0;
        plane.stride[d] = (int64_t)plane.size * (is_flat ? 1 : layout->stride[d]);
        plane.extent[d] = is_extent(source_of(s)->params) ? s->loop.extent[d] : layout->extent[d];
    }
    if (is_bounded && operand->rank > form->rank) {
        plane.components = layout->extent[form->rank];
        plane.component_stride = plane.stride[form->rank];
    }
    if (plane.is_local && mode_of(param) & STF_ARG_IN)
        find_distances(&plane, s, param);
    return plane;
}

static int64_t place_of(const struct plane *plane, const int64_t point[MAX_LOOP_RANK]) {
    int64_t place = 0;
    for (unsigned d = 0; d < MAX_LOOP_RANK; d++)
        place += (point[d] - plane->origin[d]) * plane->stride[d];
    return place;
}

/* An element's bytes. The low ones come first, as they do wherever CUDA runs. */
struct bits {
    uint64_t low, high;
};

static struct bits load(struct sweep *sweep, const struct plane *plane, int64_t place) {
    if (plane->known && memchr(plane->known + place, false, plane->size))
        sweep->point_known = sweep->all_known = false;
    if (plane->size == sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, plane->bytes + place, sizeof word);
        return (struct bits){word, 0};
    }
    struct bits bits = {0};
    memcpy(&bits, plane->bytes + place, plane->size);
    return bits;
}

static void store(const struct plane *plane, int64_t place, struct bits bits, bool known) {
    memcpy(plane->bytes + place, &bits, plane->size);
    if (plane->known)
        memset(plane->known + place, known, plane->size);
}

static uint32_t take(struct sweep *sweep, uint32_t digest, const struct plane *plane,
                     int64_t place) {
    const struct bits bits = load(sweep, plane, place);
    return sweep->s->loop.form->weaves ? weave_element(digest, bits.low, bits.high, plane->size)
                                       : stir(digest, bits.low);
}

static uint32_t take_mirrored(struct sweep *sweep, uint32_t digest, const struct plane *p,
                              const int64_t point[MAX_LOOP_RANK]) {
    int64_t next[MAX_LOOP_RANK] = {0};
    int64_t mirrored[MAX_LOOP_RANK] = {0};
    for (unsigned d = 0; d < sweep->s->loop.form->rank; d++) {
        next[d] = (point[d] + 1) % p->extent[d];
        mirrored[d] = p->extent[d] - 1 - point[d] % p->extent[d];
    }
    return take(sweep, take(sweep, digest, p, place_of(p, next)), p, place_of(p, mirrored));
}

static uint32_t take_input(struct sweep *sweep, uint32_t digest, unsigned position,
                           const int64_t point[MAX_LOOP_RANK]) {
    const stf_param_kind kind = source_of(sweep->s)->params[position].kind;
    const struct plane *p = &sweep->planes[position];
    if (kind == STF_PARAM_VALUE)
        return stir(digest, (uint32_t)sweep->s->salt);
    if (kind == STF_PARAM_SCALAR)
        return take(sweep, digest, p, 0);
    if (!p->is_local)
        return sweep->s->loop.form->wholes == TABLES
                   ? take(sweep, digest, p, digest % p->extent[0] * p->stride[0])
                   : take_mirrored(sweep, digest, p, point);
    const int64_t place = place_of(p, point);
    for (unsigned n = 0; n < p->distance_count; n++)
        for (int64_t v = 0; v < p->components; v++)
            digest = take(sweep, digest, p, place + p->distances[n] + v * p->component_stride);
    return digest;
}

static uint32_t digest_inputs(struct sweep *sweep, const int64_t point[MAX_LOOP_RANK]) {
    const struct loop_form *form = sweep->s->loop.form;
    const stf_loop_source *source = source_of(sweep->s);
    uint32_t digest = 0;
    for (unsigned d = 0; form->uses_indices && d < form->rank; d++)
        digest = stir(digest, point[d]);
    for (unsigned n = 0; n < source->param_count; n++) {
        if (!is_input(&source->params[n]))
            continue;
        digest = take_input(sweep, digest, n, point);
        digest = form->strict ? blend(digest) : digest;
    }
    return digest;
}

static uint64_t combine(stf_param_kind kind, uint64_t a, uint64_t b) {
    const uint32_t sum = (uint32_t)(a + b);
    if (kind == STF_PARAM_SUM)
        return sum;
    if (kind == STF_PARAM_REDUCE)
        return (a ^ b) >> 32 << 32 | sum;
    return (uint32_t)a > (uint32_t)b ? a : b; /* a maximum, or any of zeros and ones */
}

static void give_output(struct sweep *sweep, uint32_t digest, unsigned position,
                        const int64_t point[MAX_LOOP_RANK]) {
    const struct statement *s = sweep->s;
    const stf_param *param = &source_of(s)->params[position];
    const struct plane *p = &sweep->planes[position];
    const uint64_t mask = s->loop.form->two_bits ? 3 : UINT64_MAX;
    if (is_reduction(param)) {
        const uint64_t term = param->kind == STF_PARAM_ANY ? digest % s->loop.extent[0] == 0
                                                           : emit_wide(digest, position) & mask;
        sweep->totals[position] = combine(param->kind, sweep->totals[position], term);
        return;
    }
    int64_t place = place_of(p, point);
    if (!p->is_local)
        place += (p->extent[0] - 1 - 2 * point[0]) * p->stride[0];
    for (int64_t v = 0; v < p->components; v++, position += COMPONENT_STEP) {
        const struct bits bits = {emit_wide(digest, position) & mask, emit_wide(~digest, position)};
        store(p, place + v * p->component_stride, bits, sweep->point_known);
    }
}

static void run_point(struct sweep *sweep, const int64_t point[MAX_LOOP_RANK]) {
    const struct statement *s = sweep->s;
    const enum colour colour = (point[0] + point[1] + point[2] + point[3]) % 2 == 0 ? RED : BLACK;
    if (s->loop.form->colour != NO_COLOUR && s->loop.form->colour != colour)
        return;
    sweep->point_known = true;
    const uint32_t digest = digest_inputs(sweep, point);
    if (s->loop.form->returns_early && digest % 4 == 0 && sweep->point_known)
        return;
    for (unsigned n = 0; n < source_of(s)->param_count; n++)
        if (s->operands[n].mode & STF_ARG_OUT)
            give_output(sweep, digest, n, point);
}

void loop_run(const struct statement *s, struct history *history) {
    const stf_loop_source *source = source_of(s);
    stf_box box = stf_range(1);
    bool is_empty = false;
    for (unsigned d = 0; d < s->loop.form->rank; d++) {
        box.lower[d] = s->loop.box.lower[d];
        box.upper[d] = s->loop.box.upper[d];
        is_empty |= box.upper[d] <= box.lower[d];
    }
    struct sweep sweep = {.s = s, .all_known = true};
    for (unsigned n = 0; n < source->param_count; n++) {
        sweep.planes[n] = plane_of(s, n);
        /* Every reduction of the scheme has the identity 0. */
        sweep.totals[n] = source->params[n].accumulate ? load(&sweep, &sweep.planes[n], 0).low : 0;
    }
    int64_t at[MAX_LOOP_RANK];
    for (at[3] = box.lower[3]; at[3] < box.upper[3] && !is_empty; at[3]++)
        for (at[2] = box.lower[2]; at[2] < box.upper[2]; at[2]++)
            for (at[1] = box.lower[1]; at[1] < box.upper[1]; at[1]++)
                for (at[0] = box.lower[0]; at[0] < box.upper[0]; at[0]++)
                    run_point(&sweep, at);
    for (unsigned n = 0; n < source->param_count; n++)
        if (is_reduction(&source->params[n]))
            store(&sweep.planes[n], 0, (struct bits){sweep.totals[n], 0}, sweep.all_known);
    history->loop_runs[s->loop.name]++;
    history->empty_boxes += is_empty;
    history->unknown_reads += !sweep.all_known;
}
