#include "translate.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Writes to a stream in memory fail only for lack of it, which closing the stream reports. */
struct translation {
    const struct sim_source *source;
    FILE *out;
    unsigned shared_count;
    struct span {
        const char *start;
        int length;
    } kernel;
    unsigned long max_threads;
};

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static struct span name_before(const char *end) {
    while (isspace((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (isalnum((unsigned char)start[-1]) || start[-1] == '_')
        start--;
    return (struct span){start, (int)(end - start)};
}

static int nesting(char character) {
    return (strchr("(<[", character) != NULL) - (strchr(")>]", character) != NULL);
}

/* Each rewrite takes what follows its keyword, and returns where copying goes on. */

/* The variables become members of a struct, and their names references into the block's copy. */
static const char *rewrite_static_shared(struct translation *t, const char *text) {
    const int length = (int)strcspn(text, ";");
    const unsigned number = t->shared_count++;
    fprintf(t->out, "struct sim_shared_%u_ {%.*s; }", number, length, text);
    for (int i = 0, depth = 0; i <= length; depth += nesting(text[i++])) {
        if (depth != 0 || !strchr("[,;", text[i]))
            continue;
        const struct span name = name_before(text + i);
        if (name.length != 0)
            fprintf(t->out, "; auto &%.*s = ::sim_::static_shared<sim_shared_%u_>().%.*s",
                    name.length, name.start, number, name.length, name.start);
    }
    return text + length;
}

static const char *rewrite_dynamic_shared(struct translation *t, const char *text) {
    const struct span name = name_before(text + strcspn(text, "["));
    fwrite(text, 1, (size_t)(name.start - text), t->out);
    fputs(" *const ", t->out);
    fwrite(name.start, 1, (size_t)name.length, t->out);
    fputs(" = ::sim_::dynamic_shared()", t->out);
    return text + strcspn(text, ";");
}

/* The kernel may be in any namespace, so its own body is the place to name it. */
static const char *rewrite_kernel(struct translation *t, const char *text) {
    const char *body = text + strcspn(text, "{");
    for (const char *at = text; at < body; at++) {
        const char *bounds = after(at, "__launch_bounds__(");
        if (bounds)
            t->max_threads = strtoul(bounds, NULL, 10);
        if (*at == '(' && !t->kernel.start && !after(name_before(at).start, "__"))
            t->kernel = name_before(at);
    }
    if (*body == '\0' || !t->kernel.start)
        return text;
    fprintf(t->out, "extern \"C\"%.*s{ (void)&::sim_::is_described<%.*s>;", (int)(body - text),
            text, t->kernel.length, t->kernel.start);
    return body + 1;
}

/* Messages and debuggers then point into the translated file, which is kept. */
static const char *rewrite_line(struct translation *t, const char *text) {
    fputs("// line", t->out);
    return text;
}

static void copy(struct translation *t, const char *text);

static const char *rewrite_include(struct translation *t, const char *text) {
    for (int i = 0; i < t->source->header_count; i++) {
        const char *rest = after(text, t->source->header_names[i]);
        if (rest && *rest == '"') {
            copy(t, t->source->headers[i]);
            return rest + 1;
        }
    }
    fputs("#include \"", t->out);
    return text;
}

static const char *rewrite(struct translation *t, const char *text) {
    static const struct {
        const char *keyword;
        const char *(*rewrite)(struct translation *, const char *);
    } rules[] = {
        {"__shared__", rewrite_static_shared},
        {"static __shared__", rewrite_static_shared},
        {"extern __shared__", rewrite_dynamic_shared},
        {"extern \"C\" __global__", rewrite_kernel},
        {"#line", rewrite_line},
        {"#include \"", rewrite_include},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        const char *rest = after(text, rules[i].keyword);
        if (rest)
            return rules[i].rewrite(t, rest);
    }
    return text;
}

/* Keywords count only where a line or a statement begins, which leaves out those in prose. */
static void copy(struct translation *t, const char *text) {
    for (bool begins = true; *text != '\0';) {
        const char *rest = begins ? rewrite(t, text) : text;
        if (rest == text) {
            begins = strchr("\n;{}", *text) || (begins && *text == ' ');
            fputc(*rest++, t->out);
        }
        text = rest;
    }
}

char *sim_translate(const struct sim_source *source) {
    char *result = NULL;
    size_t size = 0;
    struct translation t = {.source = source, .out = open_memstream(&result, &size)};
    if (!t.out)
        abort();
    fputs("#include \"device.hpp\"\n", t.out);
    copy(&t, source->text);
    if (t.kernel.start)
        fprintf(t.out, "\nconst bool sim_is_labelled_ = sim_::label(\"%.*s\", %lu);\n",
                t.kernel.length, t.kernel.start, t.max_threads);
    if (fclose(t.out) != 0)
        abort();
    return result;
}
