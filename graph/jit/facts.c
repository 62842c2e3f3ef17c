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

static Elf64_Shdr section_of(const unsigned char *image, const Elf64_Ehdr *file, size_t number) {
    Elf64_Shdr section;
    memcpy(&section, image + file->e_shoff + number * sizeof section, sizeof section);
    return section;
}

/* A kernel's subroutines follow it in its section, each with a symbol. */
static size_t first_subroutine(const unsigned char *image, const Elf64_Ehdr *file, size_t text) {
    size_t first = section_of(image, file, text).sh_size;
    for (size_t i = 0; i < file->e_shnum; i++) {
        const Elf64_Shdr table = section_of(image, file, i);
        for (size_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size;
             at += sizeof(Elf64_Sym)) {
            Elf64_Sym symbol;
            memcpy(&symbol, image + table.sh_offset + at, sizeof symbol);
            if (symbol.st_shndx == text && symbol.st_value != 0 && symbol.st_value < first)
                first = symbol.st_value;
        }
    }
    return first;
}

static void count_instructions(const unsigned char *image, size_t size, const char *name,
                               struct stfi_code_facts *facts) {
    Elf64_Ehdr file;
    if (size < sizeof file || memcmp(image, ELFMAG, SELFMAG) != 0)
        return;
    memcpy(&file, image, sizeof file);
    const char *names = (const char *)image + section_of(image, &file, file.e_shstrndx).sh_offset;
    for (size_t i = 0; i < file.e_shnum; i++) {
        const Elf64_Shdr section = section_of(image, &file, i);
        if (strcmp(names + section.sh_name, name) != 0)
            continue;
        facts->instructions = (uint32_t)(section.sh_size / INSTRUCTION_BYTES);
        facts->called_instructions =
            facts->instructions - (uint32_t)(first_subroutine(image, &file, i) / INSTRUCTION_BYTES);
    }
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
    count_instructions(image, size, words, facts);
}
