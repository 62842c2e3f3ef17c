#include "lib/place/costs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A mean gives a new run at least this share, so that it forgets a cold start. */
enum { MEMORY_RUNS = 8 };

_Static_assert(STFI_MAX_COSTS - 1 <= UINT16_MAX, "a position must fit in the order");

/* In the order of names and sizes. */
static struct stfi_task_cost *cost_at(const struct stfi_costs *costs, size_t rank) {
    return (struct stfi_task_cost *)costs->entries.bytes + ((uint16_t *)costs->order.bytes)[rank];
}

static bool costs_copy(const struct stfi_costs *costs, struct stfi_costs *copy) {
    *copy = (struct stfi_costs){0};
    if (stfi_buffer_append(&copy->entries, costs->entries.bytes, costs->entries.size) &&
        stfi_buffer_append(&copy->order, costs->order.bytes, costs->order.size))
        return true;
    stfi_costs_free(copy);
    return false;
}

void stfi_costs_free(struct stfi_costs *costs) {
    stfi_buffer_free(&costs->entries);
    stfi_buffer_free(&costs->order);
}

static struct stfi_task_cost identify(const char *name, size_t bytes) {
    struct stfi_task_cost cost = {.size_bits = bytes ? 64 - (uint32_t)__builtin_clzll(bytes) : 0};
    for (size_t i = 0; name && name[i] != '\0' && i + 1 < sizeof cost.name; i++) {
        cost.name[i] = name[i];
        if ((unsigned char)name[i] < ' ')
            cost.name[i] = '?';
    }
    /* A file cannot keep spaces at the end of a line, as editors add and remove them. */
    for (size_t length = strlen(cost.name); length > 0 && cost.name[length - 1] == ' ';)
        cost.name[--length] = '\0';
    return cost;
}

static int compare(const struct stfi_task_cost *a, const struct stfi_task_cost *b) {
    const int names = strcmp(a->name, b->name);
    return names != 0 ? names : (a->size_bits > b->size_bits) - (a->size_bits < b->size_bits);
}

/* The entry for the same task, or NULL. *position is where it is or belongs. */
static struct stfi_task_cost *search(const struct stfi_costs *costs,
                                     const struct stfi_task_cost *wanted, size_t *position) {
    size_t low = 0;
    for (size_t high = stfi_cost_count(costs); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare(cost_at(costs, middle), wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *position = low;
    struct stfi_task_cost *next = low < stfi_cost_count(costs) ? cost_at(costs, low) : NULL;
    return next && compare(next, wanted) == 0 ? next : NULL;
}

bool stfi_costs_find(const struct stfi_costs *costs, const char *name, size_t bytes, double *us) {
    const struct stfi_task_cost wanted = identify(name, bytes);
    size_t position = 0;
    const struct stfi_task_cost *found = search(costs, &wanted, &position);
    if (found)
        *us = (double)found->ns / 1000;
    return found != NULL;
}

static bool costs_set(struct stfi_costs *costs, const struct stfi_task_cost *cost) {
    const size_t count = stfi_cost_count(costs);
    size_t position = 0;
    struct stfi_task_cost *entry = search(costs, cost, &position);
    if (!entry) {
        if (count == STFI_MAX_COSTS || !stfi_buffer_reserve(&costs->order, sizeof(uint16_t)))
            return false;
        entry = stfi_buffer_extend(&costs->entries, sizeof *entry);
        if (!entry)
            return false;
        uint16_t *place = (uint16_t *)costs->order.bytes + position;
        memmove(place + 1, place, (count - position) * sizeof *place);
        *place = (uint16_t)count;
        costs->order.size += sizeof *place;
    }
    *entry = *cost;
    return true;
}

bool stfi_costs_add_run(struct stfi_costs *costs, const char *name, size_t bytes, uint64_t ns) {
    struct stfi_task_cost cost = identify(name, bytes);
    size_t position = 0;
    const struct stfi_task_cost *known = search(costs, &cost, &position);
    if (known)
        cost = *known;
    const uint64_t share = cost.runs < MEMORY_RUNS ? cost.runs + 1 : MEMORY_RUNS;
    cost.ns = ns >= cost.ns ? cost.ns + (ns - cost.ns) / share : cost.ns - (cost.ns - ns) / share;
    cost.runs++;
    return costs_set(costs, &cost);
}

#define HEADING "stf costs "
#define ENDING "end "
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define CUT_SHORT "the file is cut short"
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
        const struct stfi_task_cost *cost = cost_at(costs, i);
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

/* Takes digits from the front of the text, and the space after them unless the text ends there. */
static bool take_number(const char **text, uint64_t *number) {
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9' && *number <= MAX_NUMBER; ++*text)
        *number = *number * 10 + (uint64_t)(**text - '0');
    return *text != start && *number <= MAX_NUMBER && (**text == '\0' || *(*text)++ == ' ');
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_keyword_line(const char *line, const char *keyword, uint64_t *number) {
    if (!starts_with(line, keyword))
        return false;
    line += strlen(keyword);
    return take_number(&line, number) && *line == '\0';
}

/* Takes "\r\n" for '\n'. */
static int next_character(FILE *file) {
    const int c = getc(file);
    if (c != '\r')
        return c;
    const int next = getc(file);
    return next == '\n' || next == EOF ? next : c; /* every caller stops at a lone '\r' */
}

/* Without its line break, which the last may lack, and the blanks before that. */
static stf_status read_line(FILE *file, char line[LINE_BYTES], struct stfi_error *error) {
    size_t length = 0;
    size_t taken = 0; /* with the blanks since, of which there may be any number */
    for (int c = next_character(file); c != '\n' && c != EOF; c = next_character(file)) {
        const bool blank = c == ' ' || c == '\t';
        if (c == '\r')
            return DAMAGED(error, "it has a CR alone, and lines must end in LF or CRLF");
        if (!blank && (c < ' ' || taken + 1 == LINE_BYTES))
            return DAMAGED(error, "it is too long, or not text");
        if (taken + 1 < LINE_BYTES)
            line[taken++] = (char)c;
        length = blank ? length : taken;
    }
    line[length] = '\0';
    if (ferror(file))
        return DAMAGED(error, "%s", strerror(errno));
    return strchr(line, '\t') ? DAMAGED(error, "it has a tab, and fields are separated by a space")
                              : STF_OK;
}

/* The next line that is not blank, or an empty one at the end of the file. Counts each in *number.
 */
static stf_status next_line(FILE *file, char line[LINE_BYTES], size_t *number,
                            struct stfi_error *error) {
    stf_status status = STF_OK;
    for (*line = '\0'; status == STF_OK && *line == '\0' && !feof(file); ++*number) {
        status = read_line(file, line, error);
        if (status == STF_OK && *number == 0 && starts_with(line, BYTE_ORDER_MARK))
            memmove(line, line + strlen(BYTE_ORDER_MARK),
                    strlen(line + strlen(BYTE_ORDER_MARK)) + 1);
    }
    return status;
}

static stf_status check_heading(const char *line, struct stfi_error *error) {
    uint64_t version = 0;
    if (*line == '\0')
        return DAMAGED(error, CUT_SHORT);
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
    if (!take_number(&line, &cost.ns) || !take_number(&line, &cost.runs) ||
        !take_number(&line, &size_bits) || cost.runs == 0 || size_bits > STFI_MAX_SIZE_BITS ||
        strlen(line) >= sizeof cost.name)
        return DAMAGED(error, "it is not a time, a number of runs, a size and a name");
    cost.size_bits = (uint32_t)size_bits;
    memcpy(cost.name, line, strlen(line) + 1);
    if (costs_set(costs, &cost))
        return STF_OK;
    if (stfi_cost_count(costs) == STFI_MAX_COSTS)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "a context keeps %d costs at most",
                         STFI_MAX_COSTS);
    return stfi_fail_host_memory(error, "costs");
}

/* Leaves *number at the last line that it looked at. No file that has lost more than its last line
 * break can pass: it lacks the last line, or digits of the count there. */
static stf_status read_costs(struct stfi_costs *costs, FILE *file, size_t *number,
                             struct stfi_error *error) {
    char line[LINE_BYTES] = "";
    uint64_t count = 0;
    size_t found = 0;
    stf_status status = next_line(file, line, number, error);
    if (status == STF_OK)
        status = check_heading(line, error);
    for (; status == STF_OK; found++) {
        status = next_line(file, line, number, error);
        if (status != STF_OK || is_keyword_line(line, ENDING, &count))
            break;
        status = feof(file) ? DAMAGED(error, CUT_SHORT) : add_line(costs, line, error);
    }
    if (status != STF_OK)
        return status;
    if (count != found)
        return DAMAGED(error, "it counts %" PRIu64 " costs, but the file has %zu", count, found);
    status = next_line(file, line, number, error);
    return status == STF_OK && *line != '\0' ? DAMAGED(error, "there is more after the end")
                                             : status;
}

stf_status stfi_costs_load(struct stfi_costs *costs, const char *path, struct stfi_error *error) {
    struct stfi_costs merged;
    if (!costs_copy(costs, &merged))
        return stfi_fail_host_memory(error, "costs");

    FILE *file = fopen(path, "re");
    size_t line = 0;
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
