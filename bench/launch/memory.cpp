#include "memory.hpp"

#include "../check.hpp"

#include <algorithm>

namespace bench::launch {

Memory::Memory(const Program &program) : words(program.words) {
    const Contents contents = initial_contents(program);
    const size_t bytes = contents.size() * sizeof(Word);
    CHECK_CUDA(cudaMalloc(&device, bytes));
    CHECK_CUDA(cudaMemcpy(device, contents.data(), bytes, cudaMemcpyHostToDevice));
    // A copy from pageable memory may return before it has arrived.
    CHECK_CUDA(cudaDeviceSynchronize());

    for (size_t offset = 0; offset < contents.size(); offset += words)
        table.push_back({static_cast<Word *>(device) + offset, nullptr});
    add_pinned(program, contents);
    add_temporaries(program);
}

Memory::~Memory() {
    CHECK_CUDA(cudaFree(temporaries));
    CHECK_CUDA(cudaFreeHost(pinned));
    CHECK_CUDA(cudaFree(device));
}

Contents Memory::read() const {
    Contents contents(table.size() * words);
    CHECK_CUDA(cudaMemcpy(contents.data(), device, contents.size() * sizeof(Word),
                          cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < table.size(); i++) {
        if (table[i].pinned != nullptr)
            std::copy_n(table[i].pinned, words, &contents[i * words]);
    }
    return contents;
}

void Memory::add_pinned(const Program &program, const Contents &contents) {
    for (const Task &task : program.tasks) {
        if (task.kind != Kind::host)
            continue;
        if (pinned == nullptr) {
            CHECK_CUDA(cudaMallocHost(&pinned, contents.size() * sizeof(Word)));
            std::copy(contents.begin(), contents.end(), static_cast<Word *>(pinned));
        }
        for (const Buffer buffer : {task.output, task.inputs[0]}) {
            for (size_t i = buffer; i < table.size(); i += set_size(program))
                table[i].pinned = static_cast<Word *>(pinned) + i * words;
        }
    }
}

// Two are enough for temporaries that form a chain.
void Memory::add_temporaries(const Program &program) {
    if (program.temporary_count == 0)
        return;
    CHECK_CUDA(cudaMalloc(&temporaries, 2 * temporary_words * sizeof(Word)));
    for (size_t i = 0; i < table.size(); i++) {
        if (i % set_size(program) >= program.buffer_count)
            table[i].device = static_cast<Word *>(temporaries) + i % 2 * temporary_words;
    }
}

} // namespace bench::launch
