#include "lib/place/directory.h"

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
    directory->pieces.size = (size_t)(next - stfi_pieces(directory)) * sizeof *next;
}

bool stfi_directory_cut(struct stfi_directory *directory, const struct stfi_part *part,
                        uint32_t unless_in) {
    const size_t count = stfi_piece_count(directory);
    for (size_t i = 0; i < count; i++) {
        const struct stfi_piece *piece = &stfi_pieces(directory)[i];
        if ((piece->holders & unless_in) || !stfi_parts_meet(&piece->part, part))
            continue;
        if (!stfi_buffer_reserve(&directory->pieces, sizeof *piece * 2 * STF_MAX_RANK))
            return false;
        cut_piece(directory, i, part);
    }
    return true;
}

bool stfi_directory_write(struct stfi_directory *directory, const struct stfi_part *part,
                          unsigned store) {
    if (!stfi_directory_cut(directory, part, 0) ||
        !stfi_buffer_reserve(&directory->pieces, sizeof(struct stfi_piece)))
        return false;
    struct stfi_piece *pieces = stfi_pieces(directory);
    size_t kept = 0;
    for (size_t i = 0; i < stfi_piece_count(directory); i++)
        if (!stfi_parts_meet(&pieces[i].part, part))
            pieces[kept++] = pieces[i];
    pieces[kept++] = (struct stfi_piece){*part, STFI_IN(store), store};
    directory->pieces.size = kept * sizeof *pieces;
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
    for (size_t i = 0; i < stfi_piece_count(directory); i++)
        if (stfi_parts_meet(&stfi_pieces(directory)[i].part, part))
            holders &= stfi_pieces(directory)[i].holders;
    return holders;
}

void stfi_directory_forget(struct stfi_directory *directory, unsigned store) {
    for (size_t i = 0; i < stfi_piece_count(directory); i++)
        stfi_pieces(directory)[i].holders &= ~STFI_IN(store);
}
