#include "lib/data/directory.h"

#include "lib/base/hash.h"

#include <string.h>

struct stfi_part stfi_part_all(const struct stfi_layout *whole) {
    struct stfi_part part = {0};
    memcpy(part.upper, whole->extent, sizeof part.upper);
    return part;
}

/* The one element at an offset. Strides nest, so the largest can be taken out first. */
static struct stfi_part locate(const struct stfi_layout *whole, size_t offset) {
    unsigned order[STF_MAX_RANK];
    struct stfi_part part = {.upper = {1, 1, 1, 1}};
    size_t elements = offset / whole->element_size;
    for (unsigned i = stfi_layout_order(whole, order); i-- > 0;) {
        const unsigned d = order[i];
        part.lower[d] = elements / whole->stride[d];
        part.upper[d] = part.lower[d] + 1;
        elements %= whole->stride[d];
    }
    return part;
}

/* The largest box that starts at `offset` and holds at most *left consecutive elements. */
static struct stfi_part take_box(const struct stfi_layout *whole, size_t offset, size_t *left) {
    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(whole, order);
    struct stfi_part part = locate(whole, offset);
    size_t taken = 1;
    for (unsigned i = 0; i < count; i++) {
        const unsigned d = order[i];
        const size_t room = whole->extent[d] - part.lower[d];
        const size_t length = *left / taken < room ? *left / taken : room;
        part.upper[d] = part.lower[d] + length;
        taken *= length;
        if (length != whole->extent[d])
            break;
    }
    *left -= taken;
    return part;
}

struct stfi_parts stfi_parts_of(const struct stfi_layout *whole, size_t offset,
                                const struct stfi_layout *tile) {
    struct stfi_parts parts = {0};
    if (tile->span == 0)
        return parts;
    if (tile->rank == whole->rank) {
        struct stfi_part *part = &parts.of[parts.count++];
        *part = locate(whole, offset);
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            part->upper[d] = part->lower[d] + tile->extent[d];
        return parts;
    }
    for (size_t left = tile->extent[0]; left != 0; parts.count++) {
        const size_t start = offset + tile->span - left * tile->element_size;
        parts.of[parts.count] = take_box(whole, start, &left);
    }
    return parts;
}

size_t stfi_part_layout(const struct stfi_layout *whole, const struct stfi_part *part,
                        struct stfi_layout *layout) {
    stf_shape shape = stfi_layout_shape(whole);
    size_t offset = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        shape.extent[d] = part->upper[d] - part->lower[d];
        offset += part->lower[d] * whole->stride[d] * whole->element_size;
    }
    *layout = stfi_layout_again(shape);
    return offset;
}

static struct stfi_piece *piece_at(const struct stfi_directory *directory, size_t link) {
    return (struct stfi_piece *)directory->pieces.bytes + link - 1;
}

static size_t link_to(const struct stfi_directory *directory, const struct stfi_piece *piece) {
    return (size_t)(piece - stfi_pieces(directory)) + 1;
}

/* No two pieces start at one element. */
static bool starts_before(const struct stfi_part *a, const struct stfi_part *b) {
    unsigned d = STF_MAX_RANK - 1;
    while (d > 0 && a->lower[d] == b->lower[d])
        d--;
    return a->lower[d] < b->lower[d];
}

static uint64_t priority(const struct stfi_piece *piece) {
    return stfi_hash_bytes(piece->part.lower, sizeof piece->part.lower);
}

static void include(struct stfi_holding *holding, struct stfi_holding more) {
    holding->holders &= more.holders;
    holding->owners |= more.owners;
}

static struct stfi_holding own_holding(const struct stfi_piece *piece) {
    return (struct stfi_holding){piece->holders, STFI_IN(piece->owner)};
}

static void widen(struct stfi_part *bounds, const struct stfi_part *part) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        bounds->lower[d] = part->lower[d] < bounds->lower[d] ? part->lower[d] : bounds->lower[d];
        bounds->upper[d] = part->upper[d] > bounds->upper[d] ? part->upper[d] : bounds->upper[d];
    }
}

static bool lies_in(const struct stfi_part *inner, const struct stfi_part *outer) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        if (inner->lower[d] < outer->lower[d] || inner->upper[d] > outer->upper[d])
            return false;
    return true;
}

static size_t summarise(const struct stfi_directory *directory, size_t link) {
    struct stfi_piece *piece = piece_at(directory, link);
    piece->bounds = piece->part;
    piece->holding = own_holding(piece);
    for (int side = 0; side < 2; side++) {
        if (piece->below[side] == 0)
            continue;
        widen(&piece->bounds, &piece_at(directory, piece->below[side])->bounds);
        include(&piece->holding, piece_at(directory, piece->below[side])->holding);
    }
    return link;
}

// NOLINTBEGIN(misc-no-recursion): a treap's expected depth is logarithmic

/* These three return the subtree's new root. */

static size_t insert(const struct stfi_directory *directory, size_t root, size_t link) {
    struct stfi_piece *added = piece_at(directory, link);
    if (root == 0) {
        added->below[0] = added->below[1] = 0;
        return summarise(directory, link);
    }
    struct stfi_piece *top = piece_at(directory, root);
    const bool side = starts_before(&top->part, &added->part);
    top->below[side] = insert(directory, top->below[side], link);
    if (top->below[side] != link || priority(added) <= priority(top))
        return summarise(directory, root);
    top->below[side] = added->below[!side];
    added->below[!side] = summarise(directory, root);
    return summarise(directory, link);
}

static size_t join(const struct stfi_directory *directory, size_t low, size_t high) {
    if (low == 0 || high == 0)
        return low + high;
    struct stfi_piece *first = piece_at(directory, low);
    struct stfi_piece *second = piece_at(directory, high);
    if (priority(first) > priority(second)) {
        first->below[1] = join(directory, first->below[1], high);
        return summarise(directory, low);
    }
    second->below[0] = join(directory, low, second->below[0]);
    return summarise(directory, high);
}

/* Summarises the path to a piece anew, after taking the piece out if it `leaves`. */
static size_t revise(const struct stfi_directory *directory, size_t root, size_t link,
                     bool leaves) {
    struct stfi_piece *top = piece_at(directory, root);
    if (root == link && leaves)
        return join(directory, top->below[0], top->below[1]);
    if (root != link) {
        const bool side = starts_before(&top->part, &piece_at(directory, link)->part);
        top->below[side] = revise(directory, top->below[side], link, leaves);
    }
    return summarise(directory, root);
}

static const struct stfi_piece *find(const struct stfi_directory *directory, size_t root,
                                     const struct stfi_part *part, uint32_t unless_in,
                                     const struct stfi_part *after) {
    for (; root != 0; root = piece_at(directory, root)->below[1]) {
        const struct stfi_piece *top = piece_at(directory, root);
        if ((top->holding.holders & unless_in) || !stfi_parts_meet(&top->bounds, part))
            return NULL;
        if (after && !starts_before(after, &top->part))
            continue;
        const struct stfi_piece *found = find(directory, top->below[0], part, unless_in, after);
        if (found || (!(top->holders & unless_in) && stfi_parts_meet(&top->part, part)))
            return found ? found : top;
    }
    return NULL;
}

static void survey(const struct stfi_directory *directory, size_t root,
                   const struct stfi_part *part, struct stfi_holding *holding) {
    if (root == 0 || !stfi_parts_meet(&piece_at(directory, root)->bounds, part))
        return;
    const struct stfi_piece *top = piece_at(directory, root);
    if (lies_in(&top->bounds, part)) {
        include(holding, top->holding);
        return;
    }
    if (stfi_parts_meet(&top->part, part))
        include(holding, own_holding(top));
    survey(directory, top->below[0], part, holding);
    survey(directory, top->below[1], part, holding);
}

// NOLINTEND(misc-no-recursion)

/* There must be room. */
static void add_piece(struct stfi_directory *directory, const struct stfi_piece *piece) {
    directory->pieces.size += sizeof *piece;
    const size_t link = stfi_piece_count(directory);
    *piece_at(directory, link) = *piece;
    directory->root = insert(directory, directory->root, link);
}

/* The last piece takes its position. */
static void remove_piece(struct stfi_directory *directory, size_t link) {
    const size_t last = stfi_piece_count(directory);
    directory->root = revise(directory, directory->root, link, true);
    if (link != last) {
        const struct stfi_piece *moved = piece_at(directory, last);
        size_t *parent_link = &directory->root;
        while (*parent_link != last) {
            struct stfi_piece *top = piece_at(directory, *parent_link);
            parent_link = &top->below[starts_before(&top->part, &moved->part)];
        }
        *parent_link = link;
        *piece_at(directory, link) = *moved;
    }
    directory->pieces.size -= sizeof(struct stfi_piece);
}

static bool make_room(struct stfi_directory *directory, size_t more) {
    return stfi_buffer_reserve(&directory->pieces, more * sizeof(struct stfi_piece));
}

void stfi_directory_clear(struct stfi_directory *directory) {
    directory->pieces.size = 0;
    directory->root = 0;
}

void stfi_directory_free(struct stfi_directory *directory) {
    stfi_buffer_free(&directory->pieces);
    directory->root = 0;
}

const struct stfi_piece *stfi_directory_next(const struct stfi_directory *directory,
                                             const struct stfi_part *part, uint32_t unless_in,
                                             const struct stfi_part *after) {
    return find(directory, directory->root, part, unless_in, after);
}

/* Replaces a piece with what it has of the part, and the rest. There must be room. */
static void cut_piece(struct stfi_directory *directory, size_t link, const struct stfi_part *part) {
    struct stfi_piece inside = *piece_at(directory, link);
    remove_piece(directory, link);
    /* The last dimension first, as that usually leaves the longest runs of bytes. */
    for (unsigned d = STF_MAX_RANK; d-- > 0;) {
        if (inside.part.lower[d] < part->lower[d]) {
            struct stfi_piece outside = inside;
            outside.part.upper[d] = inside.part.lower[d] = part->lower[d];
            add_piece(directory, &outside);
        }
        if (inside.part.upper[d] > part->upper[d]) {
            struct stfi_piece outside = inside;
            outside.part.lower[d] = inside.part.upper[d] = part->upper[d];
            add_piece(directory, &outside);
        }
    }
    add_piece(directory, &inside);
}

bool stfi_directory_cut(struct stfi_directory *directory, const struct stfi_part *part,
                        uint32_t unless_in) {
    const struct stfi_piece *piece = stfi_directory_next(directory, part, unless_in, NULL);
    while (piece) {
        const struct stfi_part met = piece->part;
        const size_t link = link_to(directory, piece);
        if (!lies_in(&met, part)) {
            if (!make_room(directory, (size_t)2 * STF_MAX_RANK))
                return false;
            cut_piece(directory, link, part);
        }
        piece = stfi_directory_next(directory, part, unless_in, &met);
    }
    return true;
}

static void set_stores(struct stfi_directory *directory, size_t link, uint32_t holders,
                       unsigned owner) {
    piece_at(directory, link)->holders = holders;
    piece_at(directory, link)->owner = owner;
    (void)revise(directory, directory->root, link, false);
}

bool stfi_directory_write(struct stfi_directory *directory, const struct stfi_part *part,
                          unsigned store) {
    const struct stfi_piece *piece = stfi_directory_next(directory, part, 0, NULL);
    if (piece && memcmp(&piece->part, part, sizeof *part) == 0) { /* as in a warm loop */
        set_stores(directory, link_to(directory, piece), STFI_IN(store), store);
        return true;
    }
    if (!stfi_directory_cut(directory, part, 0) || !make_room(directory, 1))
        return false;
    for (piece = stfi_directory_next(directory, part, 0, NULL); piece;) {
        const struct stfi_part met = piece->part;
        remove_piece(directory, link_to(directory, piece));
        piece = stfi_directory_next(directory, part, 0, &met);
    }
    add_piece(directory,
              &(struct stfi_piece){.part = *part, .holders = STFI_IN(store), .owner = store});
    return true;
}

void stfi_directory_share(struct stfi_directory *directory, const struct stfi_piece *piece,
                          unsigned store) {
    set_stores(directory, link_to(directory, piece), piece->holders | STFI_IN(store), piece->owner);
}

struct stfi_holding stfi_directory_holding(const struct stfi_directory *directory,
                                           const struct stfi_part *part) {
    struct stfi_holding holding = {.holders = STFI_IN(STFI_STORES) - 1};
    survey(directory, directory->root, part, &holding);
    return holding;
}

uint32_t stfi_directory_owners(const struct stfi_directory *directory) {
    return directory->root != 0 ? piece_at(directory, directory->root)->holding.owners : 0;
}

void stfi_directory_evict(struct stfi_directory *directory, const struct stfi_part *part,
                          unsigned store, unsigned heir) {
    STFI_FOR_PIECES(piece, directory, part, 0) {
        set_stores(directory, link_to(directory, piece), piece->holders & ~STFI_IN(store),
                   piece->owner == store ? heir : piece->owner);
    }
}

void stfi_directory_forget(struct stfi_directory *directory, unsigned store) {
    for (size_t link = 1; link <= stfi_piece_count(directory); link++) {
        piece_at(directory, link)->holders &= ~STFI_IN(store);
        piece_at(directory, link)->holding.holders &= ~STFI_IN(store);
    }
}
