#include "lib/ir/footprints.h"

#include <stdlib.h>

static int by_address(const void *left, const void *right) {
    const struct stfi_chunk *a = left;
    const struct stfi_chunk *b = right;
    if (a->whole != b->whole)
        return a->whole < b->whole ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static struct stfi_chunk edge_of(const struct stfi_dag_datum *datum, bool is_end) {
    const size_t size =
        datum->range.size != 0 ? datum->range.size : stfi_size_class_bytes(datum->size_class);
    return (struct stfi_chunk){.start = datum->range.start + (is_end ? size : 0),
                               .whole = datum->whole};
}

static uint32_t chunk_at(const struct stfi_footprints *f, struct stfi_chunk edge) {
    const struct stfi_chunk *found =
        bsearch(&edge, f->chunks, f->chunk_count, sizeof edge, by_address);
    return (uint32_t)(found - f->chunks);
}

static bool has_chunks(const struct stfi_dag_datum *datum) {
    return datum->spills && !datum->empty;
}

static void cut(struct stfi_footprints *f) {
    const struct stfi_dag *dag = f->dag;
    uint32_t count = 0;
    for (uint32_t i = 0; i < 2 * dag->datum_count; i++)
        if (has_chunks(&dag->data[i / 2]))
            f->chunks[count++] = edge_of(&dag->data[i / 2], i % 2);
    qsort(f->chunks, count, sizeof *f->chunks, by_address);
    for (uint32_t i = 0; i < count; i++)
        if (f->chunk_count == 0 || by_address(&f->chunks[f->chunk_count - 1], &f->chunks[i]) != 0)
            f->chunks[f->chunk_count++] = f->chunks[i];
    for (uint32_t i = 0; i < dag->datum_count; i++)
        if (has_chunks(&dag->data[i]))
            f->of_datum[i] = (struct stfi_chunks){chunk_at(f, edge_of(&dag->data[i], false)),
                                                  chunk_at(f, edge_of(&dag->data[i], true))};
}

static int by_first_chunk(const void *left, const void *right) {
    const uint32_t a = ((const struct stfi_need *)left)->chunks.first;
    const uint32_t b = ((const struct stfi_need *)right)->chunks.first;
    return (a > b) - (a < b);
}

uint32_t stfi_needs_merge(struct stfi_need *needs, uint32_t count, bool touching) {
    qsort(needs, count, sizeof *needs, by_first_chunk);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (kept == 0 || needs[i].chunks.first >= needs[kept - 1].chunks.end + touching) {
            needs[kept++] = needs[i];
            continue;
        }
        struct stfi_need *last = &needs[kept - 1];
        if (needs[i].chunks.end > last->chunks.end)
            last->chunks.end = needs[i].chunks.end;
        last->mode |= needs[i].mode;
        last->overwrites &= needs[i].overwrites;
    }
    return kept;
}

/* The caller's own code may step from a tile into a neighbour that it has named too. */
static bool may_cross_tiles(const struct stfi_dag *dag, const struct stfi_op *op) {
    const bool is_generated = dag->notes && (dag->notes[op->task].loop ||
                                             stfi_next_in_kernel(dag, op->task) != STFI_NONE);
    return !is_generated && !stfi_kind_is_transfer(op->kind);
}

static void list_needs(struct stfi_footprints *f) {
    const struct stfi_dag *dag = f->dag;
    uint32_t stretch = 0;
    for (uint32_t i = 0; i < dag->op_count; i++) {
        const struct stfi_op *op = &dag->ops[i];
        struct stfi_need *needs = f->needs + f->first_need[i];
        uint32_t count = 0;
        STFI_FOR_DATA (operand, dag, op) {
            const struct stfi_dag_datum *datum = &dag->data[operand->datum];
            const bool overwrites = operand->mode == STFI_WRITES && !datum->range.is_wider &&
                                    op->kind != STFI_HOST_CALL && !stfi_kind_is_marker(op->kind);
            if (has_chunks(datum) && !op->empty)
                needs[count++] = (struct stfi_need){f->of_datum[operand->datum], i, stretch,
                                                    operand->mode, overwrites};
        }
        f->first_need[i + 1] =
            f->first_need[i] + stfi_needs_merge(needs, count, may_cross_tiles(dag, op));
        stretch += stfi_kind_is_marker(op->kind);
    }
}

/* A temporary that a region uses lasts to the end of the outermost one, unless a body overwrites it
 * and has done with it before its next marker. `first_uses` is by chunk, and starts as NULL. */
static void note_uses(struct stfi_footprints *f, uint32_t first_op, uint32_t end_op,
                      const struct stfi_need **first_uses) {
    STFI_FOR_NEEDS (need, f, first_op, end_op) {
        for (uint32_t c = need->chunks.first; c < need->chunks.end; c++) {
            struct stfi_chunk *chunk = &f->chunks[c];
            first_uses[c] = first_uses[c] ? first_uses[c] : need;
            const bool is_local =
                first_uses[c]->overwrites && first_uses[c]->stretch == need->stretch;
            if (f->dag->data[chunk->whole].size_class == 0)
                chunk->last_use = STFI_NONE;
            else
                chunk->last_use = is_local ? need->op : end_op - 1;
            if ((need->mode & STFI_WRITES) && stfi_need_is_on_device(f, need))
                chunk->last_write = need->op;
        }
    }
}

static bool find_lives(struct stfi_footprints *f) {
    const struct stfi_dag *dag = f->dag;
    const struct stfi_need **first_uses =
        (const struct stfi_need **)calloc(f->chunk_count + (size_t)1, sizeof *first_uses);
    if (!first_uses)
        return false;
    for (uint32_t op = 0, first = 0, depth = 0; op < dag->op_count; op++) {
        depth += stfi_kind_opens_region(dag->ops[op].kind);
        depth -= dag->ops[op].kind == STFI_REGION_END;
        if (depth == 0) {
            note_uses(f, first, op + 1, first_uses);
            first = op + 1;
        }
    }
    free((void *)first_uses);
    return true;
}

static size_t find_typical(const struct stfi_footprints *f) {
    double sum = 0;
    double squares = 0;
    STFI_FOR_NEEDS (need, f, 0, f->dag->op_count) {
        const double bytes = (double)stfi_chunks_room(f, need->chunks);
        sum += stfi_need_is_on_device(f, need) ? bytes : 0;
        squares += stfi_need_is_on_device(f, need) ? bytes * bytes : 0;
    }
    return sum != 0 ? (size_t)(squares / sum) : 0;
}

bool stfi_footprints_find(const struct stfi_dag *dag, struct stfi_footprints *f) {
    *f = (struct stfi_footprints){
        .dag = dag,
        .chunks = calloc(2 * (size_t)dag->datum_count + 1, sizeof *f->chunks),
        .of_datum = calloc(dag->datum_count + (size_t)1, sizeof *f->of_datum),
        .needs = calloc(dag->operand_count + (size_t)1, sizeof *f->needs),
        .first_need = calloc(dag->op_count + (size_t)1, sizeof *f->first_need),
    };
    if (!f->chunks || !f->of_datum || !f->needs || !f->first_need)
        return false;
    cut(f);
    list_needs(f);
    f->typical = find_typical(f);
    return find_lives(f);
}

void stfi_footprints_free(struct stfi_footprints *f) {
    free(f->chunks);
    free(f->of_datum);
    free(f->needs);
    free(f->first_need);
}

size_t stfi_footprint_bytes(const struct stfi_footprints *f, uint32_t op) {
    size_t bytes = 0;
    STFI_FOR_NEEDS (need, f, op, op + 1)
        if (stfi_need_is_on_device(f, need))
            bytes = stfi_add_bytes(bytes, stfi_chunks_room(f, need->chunks));
    return bytes;
}
