#include "lib/loop/parameters.h"

#include "lib/base/size.h"
#include "lib/data/type.h"

#include <string.h>

#define REFUSE(error, ...) stfi_fail((error), STF_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

enum { MAX_NAME = 255 };

/* The length of the identifier that the text starts with, or 0. */
static int name_length(const char *text) {
    int length = 0;
    while (length <= MAX_NAME && stfi_is_name_character(text[length]))
        length++;
    return length > MAX_NAME || (*text >= '0' && *text <= '9') ? 0 : length;
}

static stf_status read_indices(const char *text, struct stfi_description *description,
                               struct stfi_error *error) {
    for (const char *next = text; description->rank < STF_MAX_RANK; next++) {
        next += strspn(next, " \t\n");
        const int length = name_length(next);
        if (length == 0)
            break;
        description->indices[description->rank].start = next;
        description->indices[description->rank++].length = length;
        next += length;
        next += strspn(next, " \t\n");
        if (*next == '\0')
            return STF_OK;
        if (*next != ',')
            break;
    }
    return REFUSE(error, "its indices are '%.100s', and must be 1 to 4 names with commas between",
                  text);
}

static stf_status check_by(const stf_param *param, unsigned rank, struct stfi_error *error) {
    const unsigned count = stfi_by_count(param);
    if (count == 0)
        return param->kind == STF_PARAM_EACH_IN_BY
                   ? REFUSE(error, "'%s' needs the indices that address it", param->name)
                   : STF_OK;
    if (param->kind != STF_PARAM_EACH_IN_BY && !stfi_param_reduces(param->kind))
        return REFUSE(error, "'%s' has STF_BY, which is only for an STF_EACH_IN or a reduction",
                      param->name);
    for (unsigned d = 0; d < count; d++)
        if (stfi_by_index(param, d) >= rank)
            return REFUSE(error, "the STF_BY of '%s' lists an index that the loop lacks",
                          param->name);
    if ((unsigned)__builtin_popcount(stfi_by_mask(param)) != count)
        return REFUSE(error, "the STF_BY of '%s' lists an index twice", param->name);
    if (count == rank && stfi_param_reduces(param->kind))
        return REFUSE(error, "the STF_BY of '%s' keeps every index, which leaves nothing to reduce",
                      param->name);
    return STF_OK;
}

static bool is_word_size(size_t size) {
    return size <= sizeof(uint64_t) && (size & (size - 1)) == 0;
}

static stf_status check_bound(const stf_param *param, const struct stfi_description *description,
                              struct stfi_error *error) {
    const unsigned index = stfi_bounded_index(param);
    if (index >= description->rank)
        return REFUSE(error, "'%s' must bound one of the loop's indices", param->name);
    if (description->bounded >> index & 1)
        return REFUSE(error, "'%s' bounds an index that has a bound already", param->name);
    return STF_OK;
}

static stf_status check_bins_or_scan(const stf_param *param, unsigned rank,
                                     struct stfi_error *error) {
    const bool scans = stfi_param_scans(param->kind);
    if (!stfi_param_reduces(stfi_operation(param)))
        return REFUSE(error, "'%s' needs the operation of a reduction", param->name);
    if (scans && rank != 1)
        return REFUSE(error, "'%s' is a scan, which needs a loop with one index", param->name);
    if (scans && param->size > STFI_MAX_SCANNED_BYTES)
        return stfi_fail(error, STF_ERROR_TOO_LARGE,
                         "'%s' is a scan, whose type may have up to %d bytes", param->name,
                         STFI_MAX_SCANNED_BYTES);
    if (!scans && rank == 0)
        return REFUSE(error, "'%s' has bins, which a launch cannot have; use its atomics",
                      param->name);
    if (!scans && !is_word_size(param->size))
        return REFUSE(error, "'%s' has bins, whose type must have 1, 2, 4 or 8 bytes", param->name);
    return STF_OK;
}

static stf_status check_detail(const stf_param *param, const struct stfi_description *description,
                               struct stfi_error *error) {
    if (param->kind == STF_PARAM_UPPER_BOUND)
        return check_bound(param, description, error);
    if (param->kind == STF_PARAM_BINS || stfi_param_scans(param->kind))
        return check_bins_or_scan(param, description->rank, error);
    return stfi_check_zero(error, &(uint64_t){stfi_param_detail(param)}, 1);
}

static stf_status check_param(const stf_param *param, const struct stfi_description *description,
                              struct stfi_error *error) {
    const unsigned rank = description->rank;
    if (param->kind < STF_PARAM_VALUE || param->kind > STF_PARAM_UPPER_BOUND)
        return REFUSE(error, "%d is no kind of parameter", (int)param->kind);
    if (!param->name || !*param->name || param->name[name_length(param->name)] != '\0')
        return REFUSE(error, "its name must be an identifier");
    if (!param->type || param->size == 0)
        return REFUSE(error, "it needs a type and a size");
    if (param->alignment > STFI_MAX_ALIGNMENT || (param->alignment & (param->alignment - 1)))
        return REFUSE(error, "its alignment is %zu, and must be a power of two up to %d",
                      param->alignment, STFI_MAX_ALIGNMENT);
    if (rank == 0 && stfi_param_is_local(param->kind))
        return REFUSE(error, "a launch has no indices, so it takes no per-element data");
    if (param->kind != STF_PARAM_NEAR && stfi_check_zero(error, param->reserved, 1) != STF_OK)
        return STF_ERROR_INVALID_ARGUMENT;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        const int8_t *reach = stfi_reach(param, d);
        if ((reach[0] != 0 || reach[1] != 0) && d >= rank)
            return REFUSE(error, "it has a reach along index %u, which the loop lacks", d + 1);
        if (reach[0] > reach[1] || reach[0] < -INT8_MAX)
            return REFUSE(error, "its reach along index %u must rise within -127 to 127", d + 1);
    }
    if (!stfi_type_exists(stfi_stated_type(param)))
        return stfi_check_reserved(error, param);
    if (param->accumulate && stfi_param_scans(param->kind))
        return REFUSE(error, "'%s' is a scan, which cannot accumulate", param->name);
    if (param->accumulate && !stfi_param_reduces(param->kind) && param->kind != STF_PARAM_BINS)
        return REFUSE(error, "only a reduction can accumulate, and '%s' is none", param->name);
    if (stfi_has_own_operation(param) && (!param->combine || !param->identity))
        return REFUSE(error, "it needs a function to combine with and an identity");
    const stf_status status = check_by(param, rank, error);
    return status == STF_OK ? check_detail(param, description, error) : status;
}

/* A type's alignment divides its size. */
static size_t alignment_of(const stf_param *param) {
    const size_t most = param->size & (0 - param->size);
    if (param->alignment != 0)
        return param->alignment;
    return most < STFI_MAX_ALIGNMENT ? most : STFI_MAX_ALIGNMENT;
}

static stf_status lay_out_sums(const stf_loop_source *source, struct stfi_description *description,
                               struct stfi_error *error) {
    size_t end = 0;
    size_t widest = sizeof(uint32_t); /* the device moves them as words */
    for (size_t i = 0; i < source->param_count; i++) {
        const stf_param *param = &source->params[i];
        if (!stfi_param_reduces(param->kind))
            continue;
        if (description->reduction_count != 0 && stfi_by_mask(param) != description->kept)
            return REFUSE(error,
                          "'%s' must keep the same indices as the reductions before it. Give it a "
                          "loop of its own",
                          param->name);
        description->kept = (uint8_t)stfi_by_mask(param);
        const size_t alignment = alignment_of(param);
        end = stfi_round_up(end, alignment);
        if (param->size > STFI_MAX_SUMS_BYTES - end)
            return stfi_fail(error, STF_ERROR_TOO_LARGE,
                             "its accumulators take more than %d bytes together",
                             STFI_MAX_SUMS_BYTES);
        description->sum_offsets[description->reduction_count++] = end;
        end += param->size;
        widest = stfi_larger(widest, alignment);
    }
    description->sums_size = stfi_round_up(end, widest);
    return STF_OK;
}

/* A macro states the type. Text may define a usual name anew, and its size can give that away. */
static stf_type type_of(const stf_loop *loop, const stf_param *param) {
    const stf_type type = stfi_loop_is_expanded(loop) ? (stf_type)stfi_stated_type(param)
                                                      : stfi_type_named(param->type);
    return stfi_type_size(type) == param->size ? type : STF_UNTYPED;
}

static void note_param(struct stfi_description *description, unsigned position) {
    const stf_param *param = &description->loop->source.params[position];
    description->indexed_count += stfi_param_is_indexed(param);
    description->has_by |= stfi_by_count(param) != 0;
    description->is_stencil |= stfi_param_has_reach(param->kind);
    description->bins |= (uint32_t)(param->kind == STF_PARAM_BINS) << position;
    description->scans |= (uint32_t)stfi_param_scans(param->kind) << position;
    if (param->kind == STF_PARAM_UPPER_BOUND)
        description->bounded |= 1U << stfi_param_detail(param) >> 1; /* which counts from 1 */
    description->types[position] = (uint8_t)type_of(description->loop, param);
}

static stf_status check_together(const struct stfi_description *description,
                                 struct stfi_error *error) {
    if (description->bins == 0 || (description->kept | description->scans) == 0)
        return STF_OK;
    return REFUSE(error, "'%s' has bins, so the loop may have no %s; make that a loop of its own",
                  description->loop->source.params[__builtin_ctz(description->bins)].name,
                  description->scans != 0 ? "scan" : "reduction that keeps indices");
}

stf_status stfi_read_parameters(struct stfi_description *description, struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    stf_status status =
        source->indices ? read_indices(source->indices, description, error) : STF_OK;
    if (status != STF_OK)
        return status;
    if (!source->params || source->param_count - 1 >= STF_MAX_LOOP_PARAMS)
        return REFUSE(error, "it must have 1 to %d parameters", STF_MAX_LOOP_PARAMS);
    for (unsigned i = 0; i < source->param_count; i++) {
        status = check_param(&source->params[i], description, error);
        if (status != STF_OK) {
            stfi_error_prefix(error, "parameter %u", i + 1);
            return status;
        }
        note_param(description, i);
    }
    status = lay_out_sums(source, description, error);
    return status == STF_OK ? check_together(description, error) : status;
}
