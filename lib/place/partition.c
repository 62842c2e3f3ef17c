#include "lib/place/partition.h"

#include "lib/base/process.h"

#include <stf/body.h>

enum { DEFAULT_ROUNDS = 4 };

static int64_t length_of(const stf_box *box, unsigned d) {
    return box->upper[d] - box->lower[d];
}

stf_box stfi_box_share(stf_box box, unsigned d, int64_t number, int64_t count) {
    const stf_span span = stf_blocked_(stf_span_of(box.lower[d], box.upper[d]), number, count);
    box.lower[d] = span.begin;
    box.upper[d] = span.end;
    return box;
}

/* The library's partitioners cut each index by itself. */

struct lattice {
    stf_box box;
    int64_t counts[STF_MAX_RANK]; /* of parts along each index */
    int64_t chunk[STF_MAX_RANK];  /* their length, or 0 if they share the index evenly */
};

static void share_evenly(struct lattice *lattice, unsigned d, int64_t count) {
    const int64_t length = length_of(&lattice->box, d);
    lattice->counts[d] = count < length ? count : length;
}

static void cut_in_chunks(struct lattice *lattice, unsigned d, size_t chunk) {
    const int64_t length = length_of(&lattice->box, d);
    if (chunk == 0 || chunk >= (size_t)length)
        return;
    lattice->chunk[d] = (int64_t)chunk;
    lattice->counts[d] = (length - 1) / (int64_t)chunk + 1;
}

/* Parts are numbered first index fastest. */
static stf_box lattice_part(const struct lattice *lattice, size_t number) {
    stf_box part = lattice->box;
    for (unsigned d = 0; d < part.rank; d++) {
        const int64_t position = (int64_t)number % lattice->counts[d];
        const int64_t chunk = lattice->chunk[d];
        number /= (size_t)lattice->counts[d];
        if (chunk == 0) {
            part = stfi_box_share(part, d, position, lattice->counts[d]);
        } else {
            part.lower[d] += position * chunk;
            if (length_of(&part, d) > chunk)
                part.upper[d] = part.lower[d] + chunk;
        }
    }
    return part;
}

/* Returns the number of parts, and writes none if they are too many. */
static size_t cut_lattice(const stf_place *grid, const stf_box *box, stf_part *parts) {
    struct lattice lattice = {.box = *box, .counts = {1, 1, 1, 1}};
    const unsigned last = box->rank - 1;
    if (grid->kind == STF_PLACE_BLOCKED)
        share_evenly(&lattice, last, grid->member_count);
    else if (grid->kind == STF_PLACE_CYCLIC && grid->chunk[0] == 0)
        share_evenly(&lattice, last, (int64_t)grid->member_count * DEFAULT_ROUNDS);
    else if (grid->kind == STF_PLACE_CYCLIC)
        cut_in_chunks(&lattice, last, grid->chunk[0]);
    size_t count = 1;
    for (unsigned d = 0; d <= last; d++) {
        if (grid->kind == STF_PLACE_TILED)
            cut_in_chunks(&lattice, d, grid->chunk[d]);
        count *= (size_t)lattice.counts[d]; /* no more than its points */
    }
    for (size_t number = 0; count <= STF_MAX_PARTS && number < count; number++)
        parts[number] =
            (stf_part){lattice_part(&lattice, number), (unsigned)(number % grid->member_count)};
    return count;
}

/* The caller's partitioner, whose answer is checked. */

#define REFUSE(error, ...)                                                                         \
    stfi_fail((error), STF_ERROR_INVALID_ARGUMENT, "the partitioner's " __VA_ARGS__)

static size_t ask_caller(const stf_place *grid, const stf_box *box, stf_part *parts) {
    stfi_callback_begin();
    const size_t count =
        stfi_place_partitioner(grid)(stfi_place_user(grid), box, grid->member_count, parts);
    stfi_callback_end();
    return count;
}

static bool is_empty(const stf_box *box) {
    bool empty = false;
    for (unsigned d = 0; d < box->rank; d++)
        empty |= box->upper[d] <= box->lower[d];
    return empty;
}

static uint64_t points_of(const stf_box *box) {
    uint64_t points = 1;
    for (unsigned d = 0; d < box->rank; d++)
        points *= (uint64_t)length_of(box, d);
    return points;
}

static bool meet(const stf_box *a, const stf_box *b) {
    for (unsigned d = a->rank; d-- > 0;)
        if (a->lower[d] >= b->upper[d] || b->lower[d] >= a->upper[d])
            return false;
    return true;
}

/* For one that is not empty. */
static stf_status check_part(const stf_place *grid, const stf_box *box, const stf_part *parts,
                             size_t number, struct stfi_error *error) {
    const stf_box *own = &parts[number].box;
    if (parts[number].member >= grid->member_count)
        return REFUSE(error, "part %zu is for member %u, but the grid's are 0 to %u", number,
                      parts[number].member, grid->member_count - 1);
    for (unsigned d = 0; d < box->rank; d++)
        if (own->lower[d] < box->lower[d] || own->upper[d] > box->upper[d])
            return REFUSE(error, "part %zu reaches outside the box, along dimension %u", number, d);
    for (size_t earlier = 0; earlier < number; earlier++)
        if (meet(&parts[earlier].box, own) && !is_empty(&parts[earlier].box))
            return REFUSE(error, "parts %zu and %zu overlap", earlier, number);
    return STF_OK;
}

static stf_status check_parts(const stf_place *grid, const stf_box *box, const stf_part *parts,
                              size_t count, struct stfi_error *error) {
    uint64_t points = 0;
    for (size_t number = 0; number < count; number++) {
        const stf_box *own = &parts[number].box;
        if (own->rank != box->rank)
            return REFUSE(error, "part %zu has rank %u, but the box has rank %u", number, own->rank,
                          box->rank);
        if (is_empty(own))
            continue;
        if (check_part(grid, box, parts, number, error) != STF_OK)
            return error->status;
        points += points_of(own);
    }
    if (points == points_of(box))
        return STF_OK;
    return REFUSE(error, "parts hold %llu of the box's %llu points", (unsigned long long)points,
                  (unsigned long long)points_of(box));
}

stf_status stfi_partition_make(const stf_place *grid, const stf_box *box, struct stfi_buffer *room,
                               struct stfi_partition *partition, struct stfi_error *error) {
    if (!stfi_buffer_reserve(room, STF_MAX_PARTS * sizeof(stf_part)))
        return stfi_fail_host_memory(error, "a loop's parts");
    stf_part *parts = room->bytes;
    const bool is_custom = grid->kind == STF_PLACE_CUSTOM;
    const size_t count = (is_custom ? ask_caller : cut_lattice)(grid, box, parts);
    if (count > STF_MAX_PARTS)
        return stfi_fail(error, STF_ERROR_TOO_LARGE,
                         "the grid cuts it into %zu parts, and the limit is %d; use larger chunks",
                         count, STF_MAX_PARTS);
    if (is_custom && check_parts(grid, box, parts, count, error) != STF_OK)
        return error->status;
    *partition = (struct stfi_partition){.box = *box, .parts = parts};
    for (size_t number = 0; number < count; number++)
        if (!is_empty(&parts[number].box))
            parts[partition->part_count++] = parts[number];
    return STF_OK;
}
