#include "graph/jit/facts.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INSTRUCTION_BYTES = 16 };

/* The number just before the first `unit`, as in "0 bytes spill stores". */
static uint32_t number_before(const char *text, const char *unit) {
    const char *start = strstr(text, unit);
    if (!start)
        return 0;
    while (start > text && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return (uint32_t)strtoul(start, NULL, 10);
}

static size_t section_size(const unsigned char *image, size_t size, const char *name) {
    Elf64_Ehdr file;
    Elf64_Shdr names;
    if (size < sizeof file || memcmp(image, ELFMAG, SELFMAG) != 0)
        return 0;
    memcpy(&file, image, sizeof file);
    memcpy(&names, image + file.e_shoff + file.e_shstrndx * sizeof names, sizeof names);
    for (size_t i = 0; i < file.e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, image + file.e_shoff + i * sizeof section, sizeof section);
        if (strcmp((const char *)image + names.sh_offset + section.sh_name, name) == 0)
            return section.sh_size;
    }
    return 0;
}

void stfi_read_code_facts(const char *kernel, const char *log, const unsigned char *image,
                          size_t size, struct stfi_code_facts *facts) {
    char words[160];
    (void)snprintf(words, sizeof words, "Function properties for %s\n", kernel);
    const char *properties = strstr(log, words);
    if (!properties)
        return;
    facts->spilled_bytes = number_before(properties, " bytes spill stores");
    facts->registers = number_before(properties, " registers");
    (void)snprintf(words, sizeof words, ".text.%s", kernel);
    facts->instructions = (uint32_t)(section_size(image, size, words) / INSTRUCTION_BYTES);
}
