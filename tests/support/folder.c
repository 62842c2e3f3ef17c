#define _GNU_SOURCE /* nftw */

#include "folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[256];

int folder_setup(void **state) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/stf-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(folder) ? fixture_setup_bare(state) : -1;
}

static int erase(const char *path, const struct stat *about, int kind, struct FTW *position) {
    (void)about, (void)kind, (void)position;
    return remove(path);
}

int folder_teardown(void **state) {
    const int result = fixture_teardown(state);
    const bool is_reset = stf_disk_cache_configure(NULL) == STF_OK;
    return nftw(folder, erase, 8, FTW_DEPTH | FTW_PHYS) == 0 && is_reset ? result : -1;
}

const char *path_of(const char *name) {
    static char paths[8][520];
    static unsigned next;
    char *path = paths[next++ % COUNT_OF(paths)];
    snprintf(path, sizeof *paths, "%s/%s", folder, name);
    return path;
}

const char *read_report(struct fixture *f, const char *name) {
    FILE *file = fopen(path_of(name), "r");
    if (!file) {
        fail_msg("%s was not written", name);
        return "";
    }
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    const size_t size = (size_t)ftell(file);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    char *text = fixture_alloc(f, MEMORY_PAGEABLE, size + 1);
    assert_int_equal(fread(text, 1, size, file), size);
    fclose(file);
    return text;
}

size_t count_in(const char *text, const char *part) {
    const size_t length = strlen(part);
    size_t count = 0;
    for (; *text != '\0'; text++)
        count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

const char *line_with(const char *text, const char *part) {
    static char line[2048];
    assert_contains(text, part);
    const char *start = strstr(text, part);
    while (start > text && start[-1] != '\n')
        start--;
    snprintf(line, sizeof line, "%.*s", (int)strcspn(start, "\n"), start);
    return line;
}

void use_own_disk_cache(void) {
    const stf_disk_cache_params params = {.folder = path_of("cache")};
    assert_ok(NULL, stf_disk_cache_configure(&params));
}

static struct {
    char name[32]; /* a new one for each context, which stf then does not number */
    unsigned count;
    size_t read;
} explanation;

stf_context *create_explained_context(struct fixture *f, unsigned passes_off) {
    snprintf(explanation.name, sizeof explanation.name, "explanation-%u", explanation.count++);
    explanation.read = 0;
    assert_int_equal(setenv("STF_EXPLAIN", path_of(explanation.name), 1), 0);
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_int_equal(unsetenv("STF_EXPLAIN"), 0);
    assert_ok(ctx, stf_optimiser_configure(ctx, &(stf_optimiser_params){.passes_off = passes_off}));
    return ctx;
}

const char *explanation_of(struct fixture *f) {
    assert_ok(f->ctx, stf_submit(f->ctx));
    const char *unread = read_report(f, explanation.name) + explanation.read;
    explanation.read += strlen(unread);
    return unread;
}
