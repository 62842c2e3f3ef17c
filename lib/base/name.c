#include "lib/base/name.h"

#include <stdio.h>
#include <string.h>

enum { MAX_FILE = 120 };

struct stfi_name stfi_name(const char *noun, size_t number, stf_site site) {
    char digits[24] = "";
    char quoted[104] = "";
    char place[MAX_FILE + 20] = "";
    if (number != 0)
        (void)snprintf(digits, sizeof digits, " %zu", number);
    if (site.name)
        (void)snprintf(quoted, sizeof quoted, " '%.100s'", site.name);
    if (site.file) {
        /* The end of a long path says more than its start. */
        size_t length = strlen(site.file);
        const char *tail = site.file + (length > MAX_FILE ? length - MAX_FILE : 0);
        (void)snprintf(place, sizeof place, " (%.*s:%d)", MAX_FILE, tail, site.line);
    }
    struct stfi_name name;
    (void)snprintf(name.text, sizeof name.text, "%.16s%s%s%s", noun, digits, quoted, place);
    return name;
}
