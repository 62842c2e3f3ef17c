#include "lib/watch/wording.h"

#include <inttypes.h>

/* The length of the printable character at `text`, or 0 if there is none. Graphviz hands text on
 * to SVG, where U+FFFE and U+FFFF are not allowed. */
static size_t printable_length(const unsigned char *text) {
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return text[0] >= 0x20 && text[0] < 0x7f;
    const size_t length = 2 + (size_t)(text[0] >= 0xe0) + (size_t)(text[0] >= 0xf0);
    uint32_t code = text[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool excluded = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
    return code >= least[length] && code <= 0x10ffff && !excluded ? length : 0;
}

static const char *escape_of(enum stfi_syntax syntax, char c) {
    if (c == '\n')
        return "\\n";
    if (c == '\t')
        return " ";
    if (c == '"' && syntax != STFI_IN_LINE)
        return "\\\"";
    if (c == '\\' && syntax != STFI_IN_LINE)
        return "\\\\";
    return c == '&' && syntax == STFI_IN_DOT ? "&amp;" : NULL;
}

void stfi_write_escaped(struct stfi_file *file, enum stfi_syntax syntax, const char *text) {
    const char *unwritten = text;
    while (*text != '\0') {
        const char *escape = escape_of(syntax, *text);
        const size_t length = printable_length((const unsigned char *)text);
        if (!escape && length != 0) {
            text += length;
            continue;
        }
        stfi_file_write(file, unwritten, (size_t)(text - unwritten));
        stfi_file_print(file, "%s", escape ? escape : "\xef\xbf\xbd");
        unwritten = ++text;
    }
    stfi_file_write(file, unwritten, (size_t)(text - unwritten));
}

/* With one decimal, and not by %f, whose point depends on the locale. */
static struct stfi_amount amount(double value, const char *unit) {
    const uint64_t tenths = (uint64_t)(value * 10 + 0.5);
    struct stfi_amount made;
    (void)snprintf(made.text, sizeof made.text, "%" PRIu64 ".%u %s", tenths / 10,
                   (unsigned)(tenths % 10), unit);
    return made;
}

struct stfi_amount stfi_bytes_text(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024) {
        struct stfi_amount made;
        (void)snprintf(made.text, sizeof made.text, "%u B", (unsigned)bytes);
        return made;
    }
    size_t unit = 0;
    for (; bytes >= (uint64_t)1 << 20; bytes >>= 10)
        unit++;
    return amount((double)bytes / 1024, units[unit]);
}

struct stfi_amount stfi_time_text(double ns) {
    if (ns < 1e6)
        return amount(ns / 1e3, "\xc2\xb5s");
    return ns < 1e9 ? amount(ns / 1e6, "ms") : amount(ns / 1e9, "s");
}
