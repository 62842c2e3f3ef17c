#include "lib/data/directory.h"

#include <stdlib.h>

static const struct stfi_part nowhere = {.lower = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX}};

static void join_children(struct stfi_part *bounds, size_t node) {
    const struct stfi_part *a = &bounds[2 * node];
    const struct stfi_part *b = a + 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        bounds[node].lower[d] = a->lower[d] < b->lower[d] ? a->lower[d] : b->lower[d];
        bounds[node].upper[d] = a->upper[d] > b->upper[d] ? a->upper[d] : b->upper[d];
    }
}

static void set_leaf(struct stfi_directory *directory, size_t i) {
    directory->bounds[directory->leaves + i] =
        i < stfi_piece_count(directory) ? stfi_pieces(directory)[i].part : nowhere;
}

/* After piece i has changed, come or gone. */
static void update_bounds(struct stfi_directory *directory, size_t i) {
    set_leaf(directory, i);
    for (size_t node = (directory->leaves + i) / 2; node != 0; node /= 2)
        join_children(directory->bounds, node);
}

static void rebuild_bounds(struct stfi_directory *directory) {
    for (size_t i = 0; i < directory->leaves; i++)
        set_leaf(directory, i);
    for (size_t node = directory->leaves; node-- > 1;)
        join_children(directory->bounds, node);
}

static bool make_room(struct stfi_directory *directory, size_t more) {
    if (!stfi_buffer_reserve(&directory->pieces, more * sizeof(struct stfi_piece)))
        return false;
    size_t leaves = directory->leaves ? directory->leaves : 1;
    while (leaves < stfi_piece_count(directory) + more)
        leaves *= 2;
    if (leaves == directory->leaves)
        return true;
    struct stfi_part *bounds = calloc(2 * leaves, sizeof *bounds);
    if (!bounds)
        return false;
    free(directory->bounds);
    directory->bounds = bounds;
    directory->leaves = leaves;
    rebuild_bounds(directory);
    return true;
}

void stfi_directory_clear(struct stfi_directory *directory) {
    directory->pieces.size = 0;
    rebuild_bounds(directory);
}

void stfi_directory_free(struct stfi_directory *directory) {
    stfi_buffer_free(&directory->pieces);
    free(directory->bounds);
    *directory = (struct stfi_directory){0};
}

size_t stfi_directory_find(const struct stfi_directory *directory, const struct stfi_part *part,
                           size_t first) {
    size_t node = first < stfi_piece_count(directory) ? directory->leaves + first : 0;
    while (node != 0) {
        if (!stfi_parts_meet(&directory->bounds[node], part)) {
            while (node % 2 == 1) /* up to the first left child, or past the root */
                node /= 2;
            node += node != 0;
        } else if (node < directory->leaves) {
            node *= 2;
        } else {
            return node - directory->leaves;
        }
    }
    return stfi_piece_count(directory);
}

/* Leaves piece i with what it has of the part, and appends the rest. There must be room. */
static void cut_piece(struct stfi_directory *directory, size_t i, const struct stfi_part *part) {
    struct stfi_piece *piece = &stfi_pieces(directory)[i];
    struct stfi_piece *next = stfi_pieces(directory) + stfi_piece_count(directory);
    /* The last dimension first, as that usually leaves the longest runs of bytes. */
    for (unsigned d = STF_MAX_RANK; d-- > 0;) {
        if (piece->part.lower[d] < part->lower[d]) {
            *next = *piece;
            next++->part.upper[d] = piece->part.lower[d] = part->lower[d];
        }
        if (piece->part.upper[d] > part->upper[d]) {
            *next = *piece;
            next++->part.lower[d] = piece->part.upper[d] = part->upper[d];
        }
    }
    size_t added = stfi_piece_count(directory);
    directory->pieces.size = (size_t)(next - stfi_pieces(directory)) * sizeof *next;
    if (added < stfi_piece_count(directory))
        update_bounds(directory, i);
    for (; added < stfi_piece_count(directory); added++)
        update_bounds(directory, added);
}

bool stfi_directory_cut(struct stfi_directory *directory, const struct stfi_part *part,
                        uint32_t unless_in) {
    STFI_FOR_PIECES(i, directory, part) {
        if (stfi_pieces(directory)[i].holders & unless_in)
            continue;
        if (!make_room(directory, (size_t)2 * STF_MAX_RANK))
            return false;
        cut_piece(directory, i, part);
    }
    return true;
}

/* The last piece takes its position. */
static void remove_piece(struct stfi_directory *directory, size_t i) {
    directory->pieces.size -= sizeof(struct stfi_piece);
    stfi_pieces(directory)[i] = stfi_pieces(directory)[stfi_piece_count(directory)];
    update_bounds(directory, stfi_piece_count(directory));
    update_bounds(directory, i);
}

/* The new piece takes the position of the first that it replaces, among its neighbours. */
bool stfi_directory_write(struct stfi_directory *directory, const struct stfi_part *part,
                          unsigned store) {
    if (!stfi_directory_cut(directory, part, 0) || !make_room(directory, 1))
        return false;
    const size_t first = stfi_directory_find(directory, part, 0);
    if (first == stfi_piece_count(directory))
        directory->pieces.size += sizeof(struct stfi_piece);
    stfi_pieces(directory)[first] = (struct stfi_piece){*part, STFI_IN(store), store};
    update_bounds(directory, first);
    for (size_t i = stfi_directory_find(directory, part, first + 1);
         i < stfi_piece_count(directory); i = stfi_directory_find(directory, part, i))
        remove_piece(directory, i);
    return true;
}

uint32_t stfi_directory_owners(const struct stfi_directory *directory) {
    uint32_t owners = 0;
    for (size_t i = 0; i < stfi_piece_count(directory); i++)
        owners |= STFI_IN(stfi_pieces(directory)[i].owner);
    return owners;
}

uint32_t stfi_directory_holders(const struct stfi_directory *directory,
                                const struct stfi_part *part) {
    uint32_t holders = STFI_IN(STFI_STORES) - 1;
    STFI_FOR_PIECES(i, directory, part) {
        holders &= stfi_pieces(directory)[i].holders;
    }
    return holders;
}

void stfi_directory_forget(struct stfi_directory *directory, unsigned store) {
    for (size_t i = 0; i < stfi_piece_count(directory); i++)
        stfi_pieces(directory)[i].holders &= ~STFI_IN(store);
}
