/* The target for labels and sections' names on their way into the reports. The input is up to three
 * names, each ended by a 0 byte. Whatever they are, they must stay inside their strings: with those
 * left out, the drawing is the same as for plain names, and so is the trace but for its times. */
#include "target.h"

#include <glob.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

const char *const fuzz_words[] = {"\"",           "\\",       "\n",           "&",
                                  "%n",           "\xc2\xb5", "\xed\xa0\x80", "\xf0\x9f",
                                  "\xef\xbf\xbe", "];}",      "name",         NULL};

enum { MAX_NAME = 300 };

struct names {
    char section[MAX_NAME], task[MAX_NAME], datum[MAX_NAME];
};

/* stf puts a number in the name of a file that the process has written before. */
static const char *read_only_match(struct fixture *f, const char *pattern) {
    glob_t found;
    require(glob(path_of(pattern), 0, NULL, &found) == 0 && found.gl_pathc == 1, "no %s", pattern);
    const char *text = read_report(f, strrchr(found.gl_pathv[0], '/') + 1);
    require(remove(found.gl_pathv[0]) == 0, "cannot remove a report");
    globfree(&found);
    require(mbstowcs(NULL, text, 0) != (size_t)-1, "%s is not UTF-8", pattern);
    return text;
}

/* Steps over the text of a string, which has only the escapes that JSON and DOT read alike. */
static const char *skip_string(const char *text) {
    for (; *text != '"'; text++) {
        require((unsigned char)*text >= ' ', "a string is open, or has a control character");
        if (*text == '\\') {
            text++;
            require(*text == '"' || *text == '\\' || *text == 'n', "a bad escape");
        }
    }
    return text;
}

static const char *skeleton_of(struct fixture *f, const char *text) {
    char *skeleton = fixture_alloc(f, MEMORY_PAGEABLE, strlen(text) + 1);
    for (char *next = skeleton; *text != '\0'; text++) {
        if (*text == '"')
            text = skip_string(text + 1);
        if (*text < '0' || *text > '9')
            *next++ = *text;
    }
    return skeleton;
}

static const char *report_on(struct fixture *f, const struct names *names, bool traced) {
    stf_context *ctx = fixture_create_context(f, NULL);
    const stf_watch_params params = {.dot = traced ? NULL : path_of("report.dot"),
                                     .trace = traced ? path_of("report.json") : NULL};
    require_ok(ctx, stf_watch_configure(ctx, &params));
    const stf_data x = labelled(ctx, create_ramp(ctx, N, 0), names->datum);
    require_ok(ctx, stf_section_push(ctx, names->section));
    NAMED(ctx, names->task);
    add(ctx, x, 1);
    require_ok(NULL, fixture_destroy_context(f));
    return skeleton_of(f, read_only_match(f, "report.*"));
}

void fuzz_target(struct fixture *f, struct input *in) {
    require(setlocale(LC_CTYPE, "C.UTF-8"), "there is no UTF-8 locale");
    struct names names;
    take_text(in, names.section, MAX_NAME);
    take_text(in, names.task, MAX_NAME);
    take_text(in, names.datum, MAX_NAME);
    for (int traced = 0; traced < 2; traced++) {
        const char *plain = report_on(f, &(struct names){"a", "b", "c"}, traced);
        const char *given = report_on(f, &names, traced);
        require(strcmp(plain, given) == 0, "the names changed\n%s\nto\n%s", plain, given);
    }
}
