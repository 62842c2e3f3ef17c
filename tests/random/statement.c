/* What is the same for every kind of statement: the serial interpreter, and the printer. */
#include "statement.h"

#include "support/world.h"

#include <inttypes.h>
#include <string.h>

void reference_spoil(struct statements list) {
    for (const struct statement *s = list.first; s < list.end; s++)
        for (unsigned i = 0; i < s->operand_count; i++)
            if (s->operands[i].mode & STF_ARG_OUT)
                elements_mark(&s->operands[i].whole, false);
}

void reference_propagate(const struct statement *s, struct history *history) {
    const struct operand *end = s->operands + s->operand_count;
    bool known = true;
    for (const struct operand *operand = s->operands; operand < end; operand++)
        if (operand->mode == STF_ARG_IN || operand->mode == STF_ARG_INOUT)
            known &= elements_known(&operand->part);
    for (const struct operand *operand = s->operands; operand < end; operand++)
        if (operand->mode & STF_ARG_OUT)
            elements_mark(&operand->part, known);
    history->unknown_reads += !known;
}

/* The low bytes come first wherever CUDA runs. */
static void set_scalar(const struct operand *scalar, uint64_t value) {
    if (!scalar->part.bytes)
        return;
    memcpy(scalar->part.bytes, &value, scalar->part.layout.element_size);
    elements_mark(&scalar->part, true);
}

/* The else or the end that comes next at the same depth. */
static const struct statement *next_marker(const struct statement *s) {
    for (int depth = 0;;) {
        s++;
        if (depth == 0 && (s->kind == &else_kind || s->kind == &end_kind))
            return s;
        depth += (s->kind == &begin_kind) - (s->kind == &end_kind);
    }
}

// NOLINTBEGIN(misc-no-recursion): regions nest

/* Returns the region's end. */
static const struct statement *run_region(const struct statement *begin, struct history *history) {
    const struct statement *middle = next_marker(begin);
    const struct statement *end = middle->kind == &else_kind ? next_marker(middle) : middle;
    const struct statements body = {begin + 1, middle};
    for (uint64_t index = 0; elements_known(&begin->operands[CONDITION].part); index++) {
        const bool holds = region_holds(begin, history);
        if (begin->region.kind == STF_BLOCK_IF) {
            reference_run(holds ? body : (struct statements){middle, end}, history);
            return end;
        }
        set_scalar(&begin->operands[INDEX], index);
        if (!holds || index == begin->region.limit) {
            set_scalar(&begin->operands[CAPPED], holds);
            return end;
        }
        reference_run(body, history);
        history->iterations++;
    }
    reference_spoil((struct statements){begin, end});
    history->unknown_reads++;
    return end;
}

void reference_run(struct statements list, struct history *history) {
    static struct history unread;
    history = history ? history : &unread;
    for (const struct statement *s = list.first; s < list.end; s++) {
        if (s->kind == &begin_kind)
            s = run_region(s, history);
        else if (s->kind->run)
            s->kind->run(s, history);
    }
}

// NOLINTEND(misc-no-recursion)

void statement_print(const struct statement *s) {
    static const char *const modes[] = {"", "in", "out", "inout"};
    print_message("%s", s->kind->name);
    if (s->kind->describe)
        s->kind->describe(s);
    if (s->placed)
        print_message(", on stream %u", s->stream);
    for (const struct operand *o = s->operands; o < s->operands + s->operand_count; o++) {
        if (o->mode == STF_ARG_SCRATCH)
            print_message("; %u bytes of scratch", o->part.layout.extent[0]);
        else if (o->mode != 0)
            print_message("; %s #%u", modes[o->mode], o->name.slot);
        if (o->name.split != 0)
            print_message(" (split %u, tile %u)", o->name.split, o->name.tile);
        const bool has_origin = (o->origin[0] | o->origin[1] | o->origin[2]) != 0;
        for (unsigned d = 0; has_origin && d < o->rank; d++)
            print_message("%s%" PRId64, d == 0 ? " from " : ",", o->origin[d]);
    }
    print_message("\n");
}
