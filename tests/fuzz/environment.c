/* The target for the environment variables. The input is lines of NAME=VALUE. A context must be
 * created exactly if each value is one that the headers give, and otherwise name a bad one. */
#define _DEFAULT_SOURCE /* putenv, as setenv keeps every value for good */

#include "target.h"

#include <stdio.h>
#include <stdlib.h>

const char *const fuzz_words[] = {"\nSTF_BACKEND=host",
                                  "\nSTF_BACKEND=stream",
                                  "\nSTF_EXECUTION=eager",
                                  "\nSTF_CACHE=off",
                                  "\nSTF_FUSION=at-once",
                                  "\nSTF_PASSES_OFF=",
                                  "\nSTF_PASSES_OFF=fuse,",
                                  "lanes",
                                  "batch",
                                  "\nSTF_TIME_ALL=on",
                                  ", all",
                                  "\nSTF_TIMES=on",
                                  "\nSTF_CHECK=on",
                                  "\nSTF_DUMP=off",
                                  "\nSTF_DUMP=",
                                  "\nSTF_NVTX=",
                                  NULL};

/* Those that name files are left out, as the input must not become a path. */
static const struct variable {
    const char *name;
    const char *words; /* each between spaces */
    bool is_list;
} variables[] = {
    {"STF_BACKEND", " graph stream host ", false},
    {"STF_EXECUTION", " deferred eager blocking ", false},
    {"STF_CACHE", " on off ", false},
    {"STF_FUSION", " at-once when-it-pays ", false},
    {"STF_PASSES_OFF",
     " fuse registers fold resident lanes overlap fills priorities phases batch shapes reverse "
     "all ",
     true},
    {"STF_TIME_ALL", " on off ", false},
    {"STF_TIMES", " on off ", false},
    {"STF_CHECK", " on off ", false},
    {"STF_DUMP", " off ", false}, /* on needs a file */
    {"STF_NVTX", " on off ", false},
};

enum { MAX_TEXT = 512 };

static bool is_valid(const struct variable *variable) {
    const char *value = getenv(variable->name);
    if (value && !variable->is_list && strpbrk(value, ", "))
        return false;
    while (value && *(value += strspn(value, ", ")) != '\0') {
        char word[MAX_TEXT + 2];
        const size_t length = strcspn(value, ", ");
        snprintf(word, sizeof word, " %.*s ", (int)length, value);
        if (!strstr(variable->words, word))
            return false;
        value += length;
    }
    return true;
}

static void set_variables(char *text) {
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        for (size_t i = 0; i < COUNT_OF(variables); i++) {
            const size_t length = strlen(variables[i].name);
            if (strncmp(line, variables[i].name, length) == 0 && line[length] == '=')
                require(putenv(line) == 0, "cannot set %s", line);
        }
    }
}

static bool is_set_to(const char *name, const char *value) {
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

static void check_context(stf_context *ctx) {
    require((stf_context_backend(ctx) == STF_HOST_BACKEND) == is_set_to("STF_BACKEND", "host"),
            "the back end is %s", stf_context_description(ctx));
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 1);
    require((counters_of(ctx).pending_tasks == 0) ==
                (is_set_to("STF_EXECUTION", "eager") || is_set_to("STF_EXECUTION", "blocking")),
            "the kind of execution is wrong");
    assert_ramp(ctx, x, 1, 1);
}

void fuzz_target(struct fixture *f, struct input *in) {
    static char text[MAX_TEXT];
    set_variables(take_text(in, text, sizeof text));
    struct error_log *log = NULL;
    const stf_context_params params = logging_params(&log);
    const stf_status status = stf_context_create(&f->ctx, &params);

    bool all_valid = true;
    bool names_a_bad_one = false;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        all_valid &= is_valid(&variables[i]);
        names_a_bad_one |= !is_valid(&variables[i]) && strstr(log->message, variables[i].name);
    }
    if (!all_valid)
        require(status == STF_ERROR_INVALID_ARGUMENT && names_a_bad_one, "not refused by name: %s",
                log->message);
    else if (status == STF_OK)
        check_context(f->ctx);
    else
        require(strstr(log->message, "lacks NVTX"), "refused: %s", log->message);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        require(unsetenv(variables[i].name) == 0, "cannot unset %s", variables[i].name);
}
