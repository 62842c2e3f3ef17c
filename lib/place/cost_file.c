#include "lib/place/cost_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "stf costs "
#define ENDING "end "
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_NUMBER ((uint64_t)1 << 60)
enum { VERSION = 1, LINE_BYTES = STFI_COST_NAME_BYTES + 64 };

#define DAMAGED(error, ...) stfi_fail((error), STF_ERROR_FILE, __VA_ARGS__)

static stf_status fail_on(const char *doing, const char *path, struct stfi_error *error) {
    return stfi_fail(error, STF_ERROR_FILE, "%s %.600s: %s", doing, path, strerror(errno));
}

/* Closes the descriptor. */
static bool write_costs(const struct stfi_costs *costs, int descriptor) {
    FILE *file = fdopen(descriptor, "w");
    if (!file) {
        (void)close(descriptor);
        return false;
    }
    bool ok = fprintf(file, HEADING "%d\n", VERSION) > 0;
    for (size_t i = 0; ok && i < stfi_cost_count(costs); i++) {
        const struct stfi_task_cost *cost = stfi_cost_at(costs, i);
        ok = fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu32 " %s\n", cost->ns, cost->runs,
                     cost->size_bits, cost->name) > 0;
    }
    ok = ok && fprintf(file, ENDING "%zu\n", stfi_cost_count(costs)) > 0 && fflush(file) == 0 &&
         fsync(descriptor) == 0;
    return fclose(file) == 0 && ok;
}

stf_status stfi_costs_save(const struct stfi_costs *costs, const char *path,
                           struct stfi_error *error) {
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return stfi_fail(error, STF_ERROR_FILE, "%.600s is not a regular file", path);

    /* The table's address tells apart the contexts of one process. */
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s.%ld.%" PRIxPTR, path, (long)getpid(), (uintptr_t)costs) >=
        (int)sizeof draft)
        return stfi_fail(error, STF_ERROR_FILE, "the path is too long");
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_on("writing", path, error);
    if (write_costs(costs, descriptor) && rename(draft, path) == 0)
        return STF_OK;
    const stf_status status = fail_on("writing", path, error);
    (void)unlink(draft);
    return status;
}

/* Takes digits and the character `then` from the front of the text. */
static bool take_number(const char **text, char then, uint64_t *number) {
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9' && *number <= MAX_NUMBER; ++*text)
        *number = *number * 10 + (uint64_t)(**text - '0');
    return *text != start && *number <= MAX_NUMBER && *(*text)++ == then;
}

static bool is_keyword_line(const char *line, const char *keyword, uint64_t *number) {
    if (strncmp(line, keyword, strlen(keyword)) != 0)
        return false;
    line += strlen(keyword);
    return take_number(&line, '\0', number);
}

/* Takes "\r\n" for '\n'. */
static int next_character(FILE *file) {
    const int c = getc(file);
    if (c != '\r')
        return c;
    const int next = getc(file);
    return next == '\n' || next == EOF ? next : c; /* every caller stops at a lone '\r' */
}

static bool is_rest_blank(FILE *file, size_t *number) {
    int c = '\n';
    for (; c == '\n' || c == ' ' || c == '\t'; c = next_character(file))
        *number += c == '\n';
    return c == EOF;
}

/* Without its line break. */
static stf_status read_line(FILE *file, char line[LINE_BYTES], struct stfi_error *error) {
    size_t length = 0;
    for (int c = next_character(file); c != '\n'; c = next_character(file)) {
        if (c == EOF)
            return DAMAGED(error, "%s", ferror(file) ? strerror(errno) : "the file is cut short");
        if (c < ' ' || length + 1 == LINE_BYTES)
            return DAMAGED(error, "it is too long, or not text");
        line[length++] = (char)c;
    }
    line[length] = '\0';
    return STF_OK;
}

static stf_status check_heading(const char *line, struct stfi_error *error) {
    uint64_t version = 0;
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    if (!is_keyword_line(line, HEADING, &version))
        return DAMAGED(error, "this is not a file of costs");
    if (version != VERSION)
        return DAMAGED(error, "the version is %" PRIu64 ", and this release reads version %d",
                       version, VERSION);
    return STF_OK;
}

static stf_status add_line(struct stfi_costs *costs, const char *line, struct stfi_error *error) {
    struct stfi_task_cost cost = {0};
    uint64_t size_bits = 0;
    if (!take_number(&line, ' ', &cost.ns) || !take_number(&line, ' ', &cost.runs) ||
        !take_number(&line, ' ', &size_bits) || cost.runs == 0 || size_bits > STFI_MAX_SIZE_BITS ||
        strlen(line) >= sizeof cost.name)
        return DAMAGED(error, "it is not a time, a number of runs, a size and a name");
    cost.size_bits = (uint32_t)size_bits;
    memcpy(cost.name, line, strlen(line) + 1);
    if (stfi_costs_set(costs, &cost))
        return STF_OK;
    if (stfi_cost_count(costs) == STFI_MAX_COSTS)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "a context keeps %d costs at most",
                         STFI_MAX_COSTS);
    return stfi_fail_host_memory(error, "costs");
}

/* Leaves *number at the last line that it looked at. */
static stf_status read_costs(struct stfi_costs *costs, FILE *file, size_t *number,
                             struct stfi_error *error) {
    char line[LINE_BYTES] = "";
    uint64_t count = 0;
    stf_status status = read_line(file, line, error);
    if (status == STF_OK)
        status = check_heading(line, error);
    while (status == STF_OK) {
        ++*number;
        status = read_line(file, line, error);
        if (status != STF_OK || is_keyword_line(line, ENDING, &count))
            break;
        status = add_line(costs, line, error);
    }
    if (status != STF_OK)
        return status;
    if (count != *number - 2)
        return DAMAGED(error, "it counts %" PRIu64 " costs, but the file has %zu", count,
                       *number - 2);
    return is_rest_blank(file, number) ? STF_OK : DAMAGED(error, "there is more after the end");
}

stf_status stfi_costs_load(struct stfi_costs *costs, const char *path, struct stfi_error *error) {
    struct stfi_costs merged;
    if (!stfi_costs_copy(costs, &merged))
        return stfi_fail_host_memory(error, "costs");

    FILE *file = fopen(path, "re");
    size_t line = 1;
    const stf_status status =
        file ? read_costs(&merged, file, &line, error) : fail_on("reading", path, error);
    if (file && status != STF_OK)
        stfi_error_prefix(error, "%.600s, line %zu", path, line);
    if (file)
        (void)fclose(file); /* nothing was written */
    stfi_costs_free(status == STF_OK ? costs : &merged);
    if (status == STF_OK)
        *costs = merged;
    return status;
}
