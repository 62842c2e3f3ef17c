#include "lib/check/reversal.h"

#include "lib/base/hash.h"

#include <stdlib.h>
#include <string.h>

/* Packed copies of the loop's outputs. */
enum copy { BEFORE, FORWARDS, OTHERWISE, COPIES };

struct trials {
    struct stfi_point_visitor visitor;
    const struct stfi_reversal *loop;
    bool tries_half; /* as the other way, and not backwards */
    bool skips_half; /* in the trial in hand */
    bool failed;     /* for lack of memory */
    unsigned char *copies;
    size_t starts[STF_MAX_LOOP_PARAMS + 1]; /* of each parameter in a copy, and then its size */

    /* Once it has an address, trials look for the point that writes there. */
    struct stfi_difference *difference;
    uint64_t value; /* there, after the latest point */
};

static size_t param_count(const struct trials *t) {
    return t->loop->description->loop->source.param_count;
}

static unsigned char *copy_of(const struct trials *t, enum copy copy, size_t param) {
    return t->copies + copy * t->starts[param_count(t)] + t->starts[param];
}

static void transfer(const struct trials *t, enum copy copy, bool saves) {
    for (size_t i = 0; i < param_count(t); i++) {
        if (t->starts[i] == t->starts[i + 1])
            continue;
        const struct stfi_checked_datum *data = &t->loop->data[i];
        const struct stfi_layout *layout = &data->datum->layout;
        const struct stfi_layout packed = stfi_layout_packed(layout);
        const struct stfi_traversal traversal =
            stfi_traversal_copy(saves ? &packed : layout, saves ? layout : &packed);
        unsigned char *kept = copy_of(t, copy, i);
        stfi_traversal_run(&traversal, saves ? kept : data->first, saves ? data->first : kept);
    }
}

static uint64_t read_value(const struct trials *t, const void *address) {
    uint64_t value = 0;
    memcpy(&value, address, t->loop->data[t->difference->param].param->size);
    return value;
}

static void visit(struct stfi_point_visitor *visitor, const stf_operand_ *operands,
                  const stf_sweep_ *sweep) {
    struct trials *t = (struct trials *)visitor;
    if (t->skips_half && stfi_hash_bytes(sweep->first_, sizeof sweep->first_) >> 32 & 1)
        return;
    t->loop->runner->visit(t->loop->runner, operands, sweep);
    if (!t->difference->address || read_value(t, t->difference->address) == t->value)
        return;
    t->value = read_value(t, t->difference->address);
    memcpy(t->difference->writer, sweep->first_, sizeof sweep->first_);
}

static void try_order(struct trials *t, enum copy copy) {
    t->visitor.order = copy == FORWARDS ? STFI_TRIAL_FORWARDS : STFI_TRIAL_BACKWARDS;
    t->skips_half = copy == OTHERWISE && t->tries_half;
    if (t->difference->address)
        t->value = read_value(t, t->difference->address);
    t->failed |= stfi_visit_on_host(t->loop->call, t->loop->description, &t->visitor) != 0;
    if (!t->difference->address)
        transfer(t, copy, true);
    transfer(t, BEFORE, false);
}

/* A struct may have padding, whose bytes are anything. The order may change how bins round. */
static bool is_comparable(const stf_param *param) {
    return param->kind != STF_PARAM_BINS && param->size == param->alignment &&
           param->size <= sizeof(uint64_t);
}

/* Points may write different members of one element, so each byte is judged by itself. */
static bool differs(const struct trials *t, size_t param, size_t at, size_t size) {
    const unsigned char *other = copy_of(t, OTHERWISE, param);
    for (size_t byte = at; byte < at + size; byte++)
        if (other[byte] != copy_of(t, FORWARDS, param)[byte] &&
            !(t->tries_half && other[byte] == copy_of(t, BEFORE, param)[byte]))
            return true;
    return false;
}

/* Returns the element's offset in its parameter's copies. */
static size_t find_difference(struct trials *t) {
    for (unsigned i = 0; i < param_count(t); i++) {
        const struct stfi_checked_datum *data = &t->loop->data[i];
        const size_t bytes = t->starts[i + 1] - t->starts[i];
        for (size_t at = 0; at < bytes && is_comparable(data->param); at += data->param->size) {
            if (!differs(t, i, at, data->param->size))
                continue;
            t->difference->param = i;
            t->difference->address =
                data->first + stfi_layout_offset(&data->datum->layout, at / data->param->size);
            return at;
        }
    }
    return 0;
}

/* Both orders are tried again to find the writer. A body that does not then give the same values is
 * random, and proves nothing. */
static void compare_orders(struct trials *t) {
    try_order(t, OTHERWISE);
    const size_t offset = find_difference(t);
    for (enum copy copy = OTHERWISE; copy != BEFORE && t->difference->address; copy--) {
        try_order(t, copy);
        if (t->value != read_value(t, copy_of(t, copy, t->difference->param) + offset))
            t->difference->address = NULL;
    }
}

bool stfi_try_reversal(const struct stfi_reversal *loop, struct stfi_difference *difference) {
    struct trials t = {.visitor.visit = visit, .loop = loop, .difference = difference};
    *difference = (struct stfi_difference){0};
    for (size_t i = 0; i < param_count(&t); i++) {
        const struct stfi_checked_datum *data = &loop->data[i];
        const bool writes = data->param && !stfi_param_only_reads(data->param->kind);
        t.starts[i + 1] = t.starts[i] + (writes ? stfi_layout_bytes(&data->datum->layout) : 0);
    }
    if (t.starts[param_count(&t)] == 0)
        return true;
    t.copies = calloc(COPIES, t.starts[param_count(&t)]);
    if (!t.copies)
        return false;
    transfer(&t, BEFORE, true);
    try_order(&t, FORWARDS);
    compare_orders(&t);
    t.tries_half = true;
    if (!difference->address)
        compare_orders(&t);
    free(t.copies);
    return !t.failed;
}
