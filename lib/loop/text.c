#include "lib/loop/text.h"

#include <stf/loop.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define EXPANDED(macro) STF_TEXT_(macro)

static const struct {
    const char *host;
    const char *device;
} replacements[] = {
    {EXPANDED(STF_UNROLL), "\n#pragma unroll\n"},
    {"((void *)0)", "nullptr"},
    {"((void*)0)", "nullptr"},
};

static char *extend(struct stfi_text *text, size_t count) {
    char *start = text->failed ? NULL : stfi_buffer_extend(&text->buffer, count + 1);
    text->failed = !start;
    if (start) {
        start[count] = '\0';
        text->buffer.size--;
    }
    return start;
}

void stfi_text_add(struct stfi_text *text, const char *characters, size_t count) {
    char *start = extend(text, count);
    if (start)
        memcpy(start, characters, count);
}

void stfi_text_print(struct stfi_text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int count = vsnprintf(NULL, 0, format, args);
    va_end(args);
    text->failed |= count < 0;
    char *start = extend(text, (size_t)count);
    if (!start)
        return;
    va_start(args, format);
    (void)vsnprintf(start, (size_t)count + 1, format, args);
    va_end(args);
}

/* Of the string or character literal that the code starts with. */
static size_t literal_length(const char *code) {
    size_t length = 1;
    while (code[length] != '\0' && code[length] != code[0])
        length += code[length] == '\\' && code[length + 1] != '\0' ? 2 : 1;
    return code[length] != '\0' ? length + 1 : length;
}

/* Returns how much of the code it has replaced, which may be nothing. */
static size_t replace(struct stfi_text *text, const char *code) {
    for (size_t i = 0; i < sizeof replacements / sizeof *replacements; i++) {
        const size_t length = strlen(replacements[i].host);
        if (strncmp(code, replacements[i].host, length) == 0) {
            stfi_text_print(text, "%s", replacements[i].device);
            return length;
        }
    }
    return 0;
}

void stfi_text_add_expanded(struct stfi_text *text, const char *code) {
    for (int depth = 0; *code != '\0';) {
        size_t length = replace(text, code);
        if (length == 0) {
            length = *code == '"' || *code == '\'' ? literal_length(code) : 1;
            stfi_text_add(text, code, length);
            depth += (*code == '(') - (*code == ')');
            if (depth == 0 && strchr(";{}", *code))
                stfi_text_add(text, "\n", 1);
        }
        code += length;
    }
}
