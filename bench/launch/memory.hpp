// The buffers that one system works on.
#ifndef BENCH_LAUNCH_MEMORY_HPP
#define BENCH_LAUNCH_MEMORY_HPP

#include "reference.hpp"
#include "system.hpp"

namespace bench::launch {

class Memory {
  public:
    // Starts with the program's initial contents, on the device and on the host.
    explicit Memory(const Program &program);
    Memory(const Memory &) = delete;
    Memory &operator=(const Memory &) = delete;
    ~Memory();

    const Addresses &addresses() const { return table; }
    Contents read() const;

  private:
    void add_pinned(const Program &program, const Contents &contents);
    void add_temporaries(const Program &program);

    size_t words;
    Addresses table;
    void *device = nullptr;
    void *pinned = nullptr;
    void *temporaries = nullptr;
};

} // namespace bench::launch

#endif
