#include "reports.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[256];

int reports_setup(void **state) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/stf-watch-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(folder) ? fixture_setup_bare(state) : -1;
}

int reports_teardown(void **state) {
    static const char *const variables[] = {"STF_DOT",  "STF_TRACE", "STF_SUMMARY", "STF_OUTPUTS",
                                            "STF_DUMP", "STF_TIMES", "STF_CHECK",   "STF_NVTX"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    const int result = fixture_teardown(state);
    DIR *listing = opendir(folder);
    if (!listing)
        return -1;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (entry->d_name[0] != '.')
            unlink(path_of(entry->d_name));
    closedir(listing);
    return rmdir(folder) == 0 ? result : -1;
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

stf_context *watch(struct fixture *f, stf_watch_params params) {
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_watch_configure(ctx, &params));
    return ctx;
}

const char *finish_report(struct fixture *f, const char *name) {
    assert_ok(NULL, fixture_destroy_context(f));
    return read_report(f, name);
}

stf_data labelled(stf_context *ctx, stf_data data, const char *label) {
    assert_ok(ctx, stf_data_set_label(ctx, data, label));
    return data;
}
