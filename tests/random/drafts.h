/* The loops of random stencils, which follow the scheme of menu.h. Most are drafts: loops whose
 * parameters and traits are drawn, and whose text is written to match. Those cannot run on the
 * host, so there is also a small menu of written ones. */
#ifndef STF_TESTS_RANDOM_DRAFTS_H
#define STF_TESTS_RANDOM_DRAFTS_H

#include "dice.h"
#include "statement.h"

enum { MAX_DRAFTS = 32, MAX_DRAFT_TEXT = 12288 };

struct draft {
    struct loop_form form;
    stf_loop loop; /* only its source is set, for stf_loop_create */
    stf_param params[MAX_OPERANDS];
    unsigned components[MAX_OPERANDS]; /* the extent of each one's further index, or 0 */

    char name[16], helpers[MAX_DRAFT_TEXT], body[MAX_DRAFT_TEXT];
    stf_definitions own;
    const stf_definitions *groups[6];
};

/* Makes a draft an empty loop of this rank. The caller then sets its traits and parameters. */
void draft_begin(struct draft *draft, unsigned number, unsigned rank);
stf_param *draft_add(struct draft *draft, stf_param_kind kind);

/* Needs each parameter's size. The dice choose among ways to write the same loop. Unless it
 * puns, the parameters of one size have one type throughout a program. */
void draft_write(struct draft *draft, struct dice *dice, bool puns);

void draft_print(const struct draft *draft);

/* Draws a size that elements can have. */
unsigned element_size_draw(struct dice *dice);

/* stencil_menu.c */

/* What a loop does in a solver, to its target. Its source is its first STF_NEAR, if it has any. */
enum role {
    SWEEP,       /* overwrites it, from the source */
    STEP,        /* updates it, from the source */
    RED_HALF,    /* updates half of it, from the other half */
    BLACK_HALF,  /* updates that other half */
    LOW_EDGE,    /* writes its first elements along an index, from those further in */
    HIGH_EDGE,   /* the same for the last ones */
    WRAP_AROUND, /* writes the first from the last, as whole data */
    POINTWISE,   /* changes it without a neighbourhood */
    RESIDUAL,    /* overwrites a scalar with a sum over the source */
    ROLES
};

/* By rank, from 1. Their arrays hold words, and their edges are those of the first index. */
extern const struct loop_form *const stencil_menu[3];

#endif
