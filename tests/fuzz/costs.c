/* The target for the file of costs. The input is the file. */
#include "target.h"

#include <stdio.h>
#include <stdlib.h>

const char *const fuzz_words[] = {"stf costs 1\n",
                                  "7 1 9 a\nend 1\n",
                                  "0 1 0 \nend 2\n",
                                  "5 2 64 b c\n",
                                  "9 9 9 kept\n",
                                  "1152921504606846976 ",
                                  "end 0\n",
                                  "end 1\n",
                                  "end 2\n",
                                  "\r\n",
                                  "\xef\xbb\xbf",
                                  " \t\n",
                                  "3 1 9 d \t\nend 1",
                                  "4 1 9\n",
                                  NULL};

static const char before[] = "stf costs 1\n10 2 9 kept\nend 1\n";

static stf_status load(stf_context *ctx, const void *bytes, size_t size) {
    FILE *file = fopen(path_of("given"), "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write");
    return stf_costs_load(ctx, path_of("given"));
}

static const char *saved(struct fixture *f) {
    require_ok(f->ctx, stf_costs_save(f->ctx, path_of("saved")));
    return read_report(f, "saved");
}

static void check_refusal(struct fixture *f, const struct input *in, stf_status status) {
    const char *message = stf_error_message(f->ctx);
    const char *place = strstr(message, "given, line ");
    require(status == STF_ERROR_FILE && place, "no line is named: %s", message);
    size_t lines = 1;
    for (size_t i = 0; i < in->size; i++)
        lines += in->bytes[i] == '\n';
    const size_t line = strtoull(place + strlen("given, line "), NULL, 10);
    require(line >= 1 && line <= lines, "the file has %zu lines: %s", lines, message);
    require(strcmp(saved(f), before) == 0, "a refused file changed the costs");
}

/* Reads the last cost of the file in another way. No later line can have replaced it. */
static void check_last_cost(struct fixture *f, const struct input *in, const char *after) {
    char *text = memcpy(fixture_alloc(f, MEMORY_PAGEABLE, in->size + 1), in->bytes, in->size);
    char *last = NULL;
    for (char *line = strchr(text, '\n'); line; line = strchr(line + 1, '\n'))
        last = line[1] >= '0' && line[1] <= '9' ? line + 1 : last;
    if (!last) {
        require(strcmp(after, before) == 0, "a file of no costs changed them");
        return;
    }
    unsigned long long numbers[3];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = strtoull(last, &last, 10);
    char wanted[256];
    const char *name = last + (*last == ' ');
    size_t length = strcspn(name, "\r\n");
    while (length > 0 && strchr(" \t", name[length - 1]))
        length--;
    snprintf(wanted, sizeof wanted, "\n%llu %llu %llu %.*s\n", numbers[0], numbers[1], numbers[2],
             (int)length, name);
    require(strstr(after, wanted), "this cost was misread: %s", wanted);
}

void fuzz_target(struct fixture *f, struct input *in) {
    const stf_context_params params = {.backend = STF_HOST_BACKEND};
    stf_context *ctx = fixture_create_context(f, &params);
    require_ok(ctx, load(ctx, before, strlen(before)));
    const stf_status status = load(ctx, in->bytes, in->size);
    if (status != STF_OK) {
        check_refusal(f, in, status);
        return;
    }
    const char *after = saved(f);
    require(strstr(after, " 9 kept\n"), "an earlier cost is gone");
    check_last_cost(f, in, after);

    ctx = fixture_create_context(f, &params);
    require_ok(ctx, load(ctx, after, strlen(after)));
    require(strcmp(saved(f), after) == 0, "saving and loading changed the costs");
}
