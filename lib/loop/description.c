#include "lib/loop/description.h"

#include "lib/base/size.h"
#include "lib/codegen/dialect.h"

#include <string.h>

#define REFUSE(error, ...) stfi_fail((error), STF_ERROR_INVALID_ARGUMENT, __VA_ARGS__)
#define CHECK_DIALECT(error, of)                                                                   \
    stfi_check_dialect_word((of)->reserved, sizeof(of)->reserved / sizeof(uint64_t), (error))

enum { MAX_NAME = 255, BATCH = 4, MAX_BATCHED_BYTES = 64 };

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

static stf_status check_param(const stf_param *param, bool is_launch, struct stfi_error *error) {
    if (param->kind < STF_PARAM_VALUE || param->kind > STF_PARAM_REDUCE)
        return REFUSE(error, "%d is no kind of parameter", (int)param->kind);
    if (!param->name || !*param->name || param->name[name_length(param->name)] != '\0')
        return REFUSE(error, "its name must be an identifier");
    if (!param->type || param->size == 0)
        return REFUSE(error, "it needs a type and a size");
    if (param->alignment > STFI_MAX_ALIGNMENT || (param->alignment & (param->alignment - 1)))
        return REFUSE(error, "its alignment is %zu, and must be a power of two up to %d",
                      param->alignment, STFI_MAX_ALIGNMENT);
    if (is_launch && stfi_param_is_each(param->kind))
        return REFUSE(error, "a launch has no indices, so it takes no per-element data");
    if (param->accumulate && !stfi_param_reduces(param->kind))
        return REFUSE(error, "only a reduction can accumulate");
    if (param->kind == STF_PARAM_REDUCE && (!param->combine || !param->identity))
        return REFUSE(error, "it needs a function to combine with and an identity");
    return stfi_check_reserved(error, param);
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
        const size_t alignment = alignment_of(param);
        end = stfi_round_up(end, alignment);
        if (param->size > STFI_MAX_SUMS_BYTES - end)
            return stfi_fail(error, STF_ERROR_TOO_LARGE,
                             "its accumulators take more than %d bytes together",
                             STFI_MAX_SUMS_BYTES);
        description->sum_offsets[description->reduction_count++] = end;
        end += param->size;
        widest = alignment > widest ? alignment : widest;
    }
    description->sums_size = stfi_round_up(end, widest);
    return STF_OK;
}

static stf_status read_params(const stf_loop_source *source, struct stfi_description *description,
                              struct stfi_error *error) {
    if (!source->params || source->param_count - 1 >= STF_MAX_LOOP_PARAMS)
        return REFUSE(error, "it must have 1 to %d parameters", STF_MAX_LOOP_PARAMS);
    for (size_t i = 0; i < source->param_count; i++) {
        const stf_param_kind kind = source->params[i].kind;
        const stf_status status = check_param(&source->params[i], !source->indices, error);
        if (status != STF_OK) {
            stfi_error_prefix(error, "parameter %zu", i + 1);
            return status;
        }
        description->indexed_count += stfi_param_is_indexed(kind);
        description->may_have_effects |= strchr(source->params[i].type, '*') != NULL;
    }
    return lay_out_sums(source, description, error);
}

/* Whether the preprocessor could put together a word that the text does not hold. */
static bool joins_words(const char *text) {
    for (const char *at = strchr(text, '\\'); at; at = strchr(at + 1, '\\'))
        if (at != text && stfi_is_name_character(at[-1]) && (at[1] == '\n' || at[1] == '\r'))
            return true;
    return strstr(text, "##") != NULL;
}

/* Errs towards yes. Definitions count too, as they may hold a macro or a helper. A `return` there
 * is a helper's own, unless they have preprocessor lines. */
static void scan_text(const char *text, bool is_body, struct stfi_description *description) {
    const bool joins = joins_words(text);
    description->syncs_grid |= strstr(text, "stf_sync_grid_") || strstr(text, "STF_SYNC_GRID");
    description->may_have_effects |= joins || strstr(text, "printf") || strstr(text, "atomic");
    description->returns |= joins || ((is_body || strchr(text, '#')) && strstr(text, "return"));
}

static stf_status read_text(const stf_loop_source *source, struct stfi_description *description,
                            struct stfi_error *error) {
    if (!source->body)
        return REFUSE(error, "its body is NULL");
    scan_text(source->body, true, description);
    for (size_t i = 0; i < source->definition_count; i++) {
        if (!source->definitions || !source->definitions[i] || !source->definitions[i]->text)
            return REFUSE(error, "group %zu of its definitions has no text", i + 1);
        if (CHECK_DIALECT(error, source->definitions[i]) != STF_OK)
            return STF_ERROR_INVALID_ARGUMENT;
        description->strict |= source->definitions[i]->strict;
        scan_text(source->definitions[i]->text, false, description);
    }
    return STF_OK;
}

static unsigned choose_batch(const stf_loop_source *source, bool returns) {
    size_t bytes = 0;
    for (size_t i = 0; i < source->param_count; i++) {
        const stf_param *param = &source->params[i];
        if (!stfi_param_is_each(param->kind) && !stfi_param_reduces(param->kind))
            continue;
        if (param->size > MAX_BATCHED_BYTES - bytes ||
            (returns && param->kind == STF_PARAM_EACH_OUT))
            return 1;
        bytes += param->size;
    }
    return source->indices && strlen(source->body) <= STFI_MAX_BATCHED_TEXT ? BATCH : 1;
}

stf_status stfi_describe_loop(const stf_loop *loop, struct stfi_description *description,
                              struct stfi_error *error) {
    const stf_loop_source *source = &loop->source;
    *description = (struct stfi_description){.loop = loop};
    stf_status status = stfi_check_reserved(error, loop);
    if (status == STF_OK)
        status = CHECK_DIALECT(error, source);
    if (status == STF_OK && source->indices)
        status = read_indices(source->indices, description, error);
    if (status == STF_OK)
        status = read_params(source, description, error);
    if (status == STF_OK)
        status = read_text(source, description, error);
    if (status == STF_OK)
        description->batch = choose_batch(source, description->returns);
    else
        stfi_error_prefix(error, "%s", stfi_loop_name(loop).text);
    return status;
}
