/* A random program: its structure, without lengths or values. Those are in geometry.h. */
#ifndef STF_TESTS_OPTIMISER_PROGRAM_H
#define STF_TESTS_OPTIMISER_PROGRAM_H

#include "menu.h"
#include "random/dice.h"
#include "support/fixture.h"

enum { EPOCHS = 2, MAX_DEPTH = 2, MAX_STEPS = 256, MAX_TEMPORARIES = 12 };

/* Every program has these data, and temporaries after them. Elements have 4 bytes unless noted. */
enum {
    VECTOR_A, /* changes places with VECTOR_B when buffers are swapped */
    VECTOR_B,
    MATRIX_A, /* likewise */
    MATRIX_B,
    ODD_VECTOR, /* of any layout */
    ODD_MATRIX,
    TILED_VECTOR,
    TILED_MATRIX,
    WIDE_VECTOR, /* 8 bytes */
    BYTE_VECTOR,
    WIDE_SCALAR, /* 8 bytes */
    FIRST_SCALAR,

    /* One of each for each depth of blocks. Other steps only read them. */
    FIRST_CONDITION = FIRST_SCALAR + 4,
    FIRST_CAPPED = FIRST_CONDITION + MAX_DEPTH,
    FIRST_INDEX = FIRST_CAPPED + MAX_DEPTH, /* 8 bytes */

    LASTING_DATA = FIRST_INDEX + MAX_DEPTH,
    MAX_DATA = LASTING_DATA + MAX_TEMPORARIES
};

enum layout {
    PACKED,
    STRIDED, /* with gaps */
    FLIPPED, /* a matrix has its second index fastest */
    HALO,    /* one more element on each side, and origins of -1 */
    TILED    /* over twice as long in its first dimension, and split in two ways */
};

struct datum {
    unsigned rank; /* 0 for a scalar */
    unsigned element_size;
    enum layout layout;
    bool owned;
    enum memory_kind memory; /* if it is not owned */
};

/* A datum, or with a split of 1 or 2 its tile 0 or 1. The tiles of split 2 are one element longer
 * than those of split 1, so the second tiles overlap each other with a shift. */
struct place {
    unsigned datum, split, tile;
};

enum area { FULL, INTERIOR, FRONT, EMPTY, FIRST_POINT, MIDDLE_POINT };

enum step_kind { STEP_LOOP, STEP_HOST, STEP_COPY, STEP_FILL, STEP_REPEAT, STEP_WHILE, STEP_IF };

struct step {
    enum step_kind kind;

    /* A loop's are by parameter. The others have their target first, and then their source. */
    struct place places[MAX_OPERANDS];

    enum dish dish;
    enum area area;
    bool on_host;

    /* A block's body is the steps after it up to `middle`, and its else those from there to `end`.
     */
    unsigned middle, end;
    unsigned depth;
    bool has_index, has_capped;
};

struct epoch {
    unsigned first_step, end_step;
    unsigned first_temporary, end_temporary;
};

struct program {
    struct datum data[MAX_DATA];
    struct step steps[MAX_STEPS];
    struct epoch epochs[EPOCHS];
    unsigned datum_count, step_count;
};

void program_draw(struct program *program, struct dice *dice);
void program_print(const struct program *program);

static inline bool is_block(const struct step *step) {
    return step->kind >= STEP_REPEAT;
}

#endif
